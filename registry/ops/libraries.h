#pragma once

#include <string_view>

namespace tfmini {

// Where an op comes from, as far as its name tells, such as "TensorFlow Addons". For messages.
std::string_view LibraryOf(std::string_view op);

// The extension of tfmini's that may have a kernel for the op, such as "text". Empty if there is none.
std::string_view ExtensionOf(std::string_view op);

}  // namespace tfmini

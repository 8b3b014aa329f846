// Numbers to and from text, as TensorFlow writes and reads them, whatever the host's locale.
#pragma once

#include <string>
#include <string_view>

#include "tfmini/tensor.h"

namespace tfmini {

// Stores the number that `text` spells into an element of a float32, float64 or 32- or 64-bit integer tensor. Space
// around it is allowed. Throws Error if it is no number of that type.
void ParseNumberInto(std::string_view text, Tensor& tensor, int64_t index);

// C's sprintf in the "C" locale.
std::string Printf(const char* format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace tfmini

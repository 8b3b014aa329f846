#pragma once

#include <string>

namespace tfmini::cli {

// The library's messages advise the options of its C++ API. This names the command's flags in their place.
std::string WithFlags(std::string message);

}  // namespace tfmini::cli

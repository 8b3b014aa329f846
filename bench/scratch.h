#pragma once

#include <string>

namespace tfmini::bench {

// A path in a temporary folder that is made on first use and removed at exit. Throws Error.
std::string ScratchPath(const std::string& name);

}  // namespace tfmini::bench

#pragma once

#include <string>
#include <string_view>

#include "tfmini/limits.h"

namespace tfmini::cli {

// "file_bytes, unpacked_bytes, ...".
std::string LimitNames();

// Applies "NAME=VALUE". The value may end in K, M, G or T, which are powers of 1024. Throws UsageError.
void SetLimit(std::string_view setting, Limits& limits);

}  // namespace tfmini::cli

#pragma once

#include <cstdint>
#include <string_view>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

// Whether the value is "random" or starts with "random:".
bool AsksForRandom(std::string_view value);

// The same seed gives the same values on every machine.
Tensor RandomFeed(std::string_view value, const TensorInfo& input, uint32_t seed);

}  // namespace tfmini::cli

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

// Decodes a sound into the layout of `input`: floats from -1 to 1, or for int16 the samples. Nothing if the bytes are
// in no format that libsndfile knows. Throws Error if they are damaged or do not fit.
std::optional<Tensor> SoundFeed(std::string_view bytes, const TensorInfo& input, const Limits& limits,
                                std::vector<std::string>& warnings);

}  // namespace tfmini::cli

#pragma once

#include <string_view>

#include "cli/options.h"

namespace tfmini::cli {

// Decodes a picture into the channels, layout and type of `input`. Throws Error if it does not fit.
Tensor PictureFeed(std::string_view bytes, const TensorInfo& input, const PictureOptions& options,
                   const Limits& limits);

}  // namespace tfmini::cli

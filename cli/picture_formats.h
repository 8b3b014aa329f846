// The picture formats of the library, and WebP and TIFF, which only the command reads.
#pragma once

#include <string_view>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

bool IsPicture(std::string_view bytes);

// As DecodePicture, or with `full_depth` as DecodePictureAtFullDepth.
Tensor DecodeAnyPicture(std::string_view bytes, int channels, bool full_depth, const Limits& limits);

}  // namespace tfmini::cli

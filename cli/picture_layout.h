#pragma once

#include <optional>

#include "tfmini/shape.h"

namespace tfmini::cli {

// How a tensor holds a picture. A side of -1 is free.
struct PictureLayout {
  int rank = 3;
  int64_t height = -1;
  int64_t width = -1;
  int channels = 3;
  bool channels_first = false;

  // Where a channel's first value lies, and how far apart its values are.
  int64_t start(int channel, bool bgr, int64_t pixels) const {
    const int place = bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
    return channels_first ? place * pixels : place;
  }
  int64_t step() const { return channels_first ? 1 : channels; }
};

// No value if no picture has this shape.
std::optional<PictureLayout> LayoutOf(const PartialShape& declared);

}  // namespace tfmini::cli

// The op that layer and RMS normalisations become: (x - mean) / sqrt(variance + epsilon) * gain + offset, with the
// moments taken over the last axes. It has a body.
#pragma once

#include <optional>

#include "ir/op.h"

namespace tfmini {

// x as a matrix. The gain and the offset repeat along a row after `period` elements.
struct LayerNormDims {
  int64_t rows;
  int64_t length;
  int64_t period;
};

struct LayerNormSpec final : Params {
  // x stands in for a gain or an offset that is absent.
  enum Input { kX, kGain, kOffset };

  std::string ToString() const override;

  // Nothing if x is empty, or unless the gain and the offset both have the shape of its last few normalised axes.
  std::optional<LayerNormDims> Dims(const Shape& x, const Shape& gain, const Shape& offset) const;

  int axes = 1;
  float epsilon = 0;
  bool centered = true;  // Otherwise the mean counts as 0.
  bool has_gain = false;
  bool has_offset = false;
};

}  // namespace tfmini

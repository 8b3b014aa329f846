// The op that layer and RMS normalisations become: (x - mean) / sqrt(variance + epsilon) * gain + offset, with the
// moments taken over the last axes. It carries its parts; see ir/body.h.
#pragma once

#include <optional>

#include "ir/attr.h"

namespace tfmini {

inline constexpr char kLayerNormOp[] = "_LayerNorm";

// x as a matrix. The gain and the offset repeat along a row after `period` elements.
struct LayerNormDims {
  int64_t rows;
  int64_t length;
  int64_t period;
};

struct LayerNormSpec {
  // x stands in for a gain or an offset that is absent.
  enum Input { kX, kGain, kOffset };

  static LayerNormSpec Of(const AttrMap& attrs);
  void WriteTo(AttrMap& attrs) const;

  // Nothing if x is empty, or unless the gain and the offset both have the shape of its last few normalised axes.
  std::optional<LayerNormDims> Dims(const Shape& x, const Shape& gain, const Shape& offset) const;

  int axes = 1;
  float epsilon = 0;
  bool centered = true;  // Otherwise the mean counts as 0.
  bool has_gain = false;
  bool has_offset = false;
};

}  // namespace tfmini

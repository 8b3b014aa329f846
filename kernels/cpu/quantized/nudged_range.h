#pragma once

#include <span>

#include "kernels/cpu/quantized/levels.h"

namespace tfmini {

// The range of a FakeQuantWithMinMax op, moved so that 0 falls on a level.
struct NudgedRange {
  // At a tie, dividing by the step and multiplying by its inverse differ.
  NudgedRange(FloatRange range, float lowest, float highest, bool divides);

  bool divides;
  bool is_zero;  // Then every result is 0, that of a NaN too.
  float min = 0;
  float max = 0;
  float step = 0;
  float factor = 1;
  float steps_to_zero = 0;
};

// Rounds `count` rows to the levels of their columns, or with one range all the elements. y may be x.
void RoundToLevels(std::span<const NudgedRange> ranges, const float* x, int64_t count, float* y);

}  // namespace tfmini

#include "kernels/cpu/quantized/nudged_range.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/nudged_range.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

void RoundToLevels(std::span<const NudgedRange> ranges, const float* x, int64_t count, float* y) {
  const int64_t channels = std::ssize(ranges);
  const bool divides = ranges[0].divides;
  for (int64_t first = 0; first < channels; first += kMaxLanes) {
    const auto each = [&](auto NudgedRange::*field) HWY_ATTR {
      float lanes[kMaxLanes];
      for (int64_t i = 0; i < kMaxLanes; ++i) lanes[i] = ranges[HWY_MIN(first + i, channels - 1)].*field;
      return LoadAll(lanes);
    };
    const auto is_zero = hn::Gt(each(&NudgedRange::is_zero), Splat(0));
    const Floats min = each(&NudgedRange::min);
    const Floats max = each(&NudgedRange::max);
    const Floats step = each(&NudgedRange::step);
    const Floats factor = each(&NudgedRange::factor);
    const Floats steps_to_zero = each(&NudgedRange::steps_to_zero);
    for (int64_t at = first; at < count * channels; at += channels == 1 ? kMaxLanes : channels) {
      const int64_t width = channels == 1 ? count - at : channels - first;
      Floats value = hn::IfThenZeroElse(is_zero, width >= kMaxLanes ? LoadAll(x + at) : LoadFirst(x + at, width));
      value = hn::IfThenElse(hn::Lt(max, value), max, value);
      const Floats above_min = hn::Sub(hn::IfThenElse(hn::Lt(value, min), min, value), min);
      const Floats steps = divides ? hn::Div(above_min, factor) : hn::Mul(above_min, factor);
      value = hn::Mul(hn::Floor(hn::Add(hn::Sub(steps, steps_to_zero), Splat(0.5F))), step);
      width >= kMaxLanes ? StoreAll(value, y + at) : StoreFirst(value, y + at, width);
    }
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(RoundToLevels);

NudgedRange::NudgedRange(FloatRange range, float lowest, float highest, bool divides)
    : divides(divides), is_zero(range == FloatRange{0, 0}) {
  if (is_zero) return;
  step = (range.max - range.min) / (highest - lowest);
  const float inverse_step = (highest - lowest) / (range.max - range.min);
  const float zero_level = std::round(Limited(lowest - range.min / step, lowest, highest));
  min = (lowest - zero_level) * step;
  max = (highest - zero_level) * step;
  steps_to_zero = std::floor(-min * inverse_step + 0.5F);
  factor = divides ? step : inverse_step;
}

void RoundToLevels(std::span<const NudgedRange> ranges, const float* x, int64_t count, float* y) {
  HWY_DYNAMIC_DISPATCH(RoundToLevels)(ranges, x, count, y);
}

}  // namespace tfmini
#endif

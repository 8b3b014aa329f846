#include "kernels/cpu/quantized/levels.h"

namespace tfmini {
namespace {

// The width of the range with one more interval, so that it divides by the number of levels.
double PaddedWidth(Levels levels, FloatRange range) {
  return (range.max - range.min) * ((levels.intervals() + 1) / levels.intervals());
}

}  // namespace

FloatRange ReadRange(const KernelContext& context, int first, std::string_view what) {
  const Tensor& min = context.input(first);
  const Tensor& max = context.input(first + 1);
  if (min.size() != 1 || max.size() != 1) {
    Fail("the minimum and maximum of {} must be scalars, but have the shapes {} and {}", what, min.shape(),
         max.shape());
  }
  return {*min.data<float>(), *max.data<float>()};
}

FloatRange ReadProperRange(const KernelContext& context, int first, std::string_view what) {
  const FloatRange range = ReadRange(context, first, what);
  if (!(range.max > range.min))
    Fail("the maximum of {} is {}, but must exceed its minimum {}", what, range.max, range.min);
  return range;
}

void WriteRange(KernelContext& context, int first, FloatRange range) {
  *context.Allocate(first, {}).data<float>() = range.min;
  *context.Allocate(first + 1, {}).data<float>() = range.max;
}

void RequireTypeAttr(const NodeView& node, std::string_view attr, DType dtype) {
  const DType found = node.attrs.Type(attr);
  if (found != dtype) Fail(ErrorCode::kUnsupported, "{} is {}, but only {} is supported here", attr, found, dtype);
}

Levels::Levels(DType dtype) {
  Dispatch(kLevelTypes, dtype, [&]<class T>() {
    highest = std::numeric_limits<T>::max();
    lowest = std::is_signed_v<T> ? -highest - 1 : 0;
  });
}

float Levels::Value(int64_t level, FloatRange range) const {
  if (range.min == range.max) return range.min;
  const double step = PaddedWidth(*this, range) / (intervals() + 1);
  const auto rough_step = static_cast<float>(step);
  const float start = std::round(range.min / rough_step) * rough_step;
  return static_cast<float>(start + static_cast<double>(ThroughFloat(level) - lowest) * step);
}

int64_t Levels::UnclampedLevel(float value, FloatRange range) const {
  if (range.min == range.max) return lowest;
  const double scale = (intervals() + 1) / PaddedWidth(*this, range);
  return ToInteger(Limited(std::round(value * scale) - std::round(range.min * scale), -0x1p61, 0x1p61)) + lowest;
}

int32_t Levels::Level(float value, FloatRange range) const {
  return static_cast<int32_t>(Limited(UnclampedLevel(value, range), lowest, highest));
}

Dequantizer Dequantizer::MinFirst(Levels levels, FloatRange range) {
  const auto step = static_cast<float>((range.max - range.min) / levels.intervals());
  const float start = range.min == range.max ? range.min : std::round(range.min / step) * step;
  return {.scale = step, .offset = start - static_cast<float>(levels.lowest) * step};
}

MinFirstQuantizer::MinFirstQuantizer(Levels levels, FloatRange range)
    : scale_(range.min == range.max ? 0 : static_cast<float>(levels.intervals() / (range.max - range.min))),
      offset_(std::round(range.min * scale_) - static_cast<float>(levels.lowest)),
      low_(static_cast<float>(levels.lowest)),
      high_(std::min(static_cast<float>(levels.highest), 0x1.fffffep30F)) {}

}  // namespace tfmini

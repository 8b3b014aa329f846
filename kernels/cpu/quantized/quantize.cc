// From floats to levels and back, and from 32-bit levels to 8-bit ones.
#include <vector>

#include "core/cast.h"
#include "kernels/cpu/quantized/channels.h"
#include "kernels/cpu/quantized/levels.h"
#include "kernels/cpu/quantized/register.h"

namespace tfmini {
namespace {

enum class Mode : uint8_t { kMinCombined, kMinFirst, kScaled };

// The attrs of QuantizeV2 and Dequantize.
struct Scheme {
  explicit Scheme(const AttrMap& attrs)
      : levels(attrs.Type("T")),
        mode(static_cast<Mode>(attrs.Choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}))),
        axis(attrs.Int("axis")),
        scaled_lowest(static_cast<float>(levels.lowest + (attrs.Bool("narrow_range") ? 1 : 0))),
        highest(static_cast<float>(levels.highest)) {}

  Channels CheckedChannels(const KernelContext& context) const {
    const Channels channels(context.input(0).shape(), axis);
    channels.RequireOneEach(context.input(1), "min_range");
    channels.RequireOneEach(context.input(2), "max_range");
    return channels;
  }

  static FloatRange RangeOf(const KernelContext& context, int64_t channel) {
    return {context.input(1).data<float>()[channel], context.input(2).data<float>()[channel]};
  }

  Levels levels;
  Mode mode;
  int64_t axis;
  float scaled_lowest;
  float highest;
};

// The modes MIN_COMBINED and SCALED.
struct ClampingQuantizer {
  enum class Rounding : uint8_t { kTruncate, kHalfAway, kHalfToEven };

  int64_t operator()(float value) const {
    const float level = (Limited(value, range.min, range.max) - origin) * scale + offset;
    if (rounding == Rounding::kTruncate) return ToInteger(level);
    return ToInteger(rounding == Rounding::kHalfAway ? RoundHalfAway(level) : std::rint(level));
  }

  FloatRange range;
  float origin;
  float scale;
  float offset;
  Rounding rounding;
};

class Quantize : public Kernel {
 public:
  explicit Quantize(const NodeView& node)
      : scheme_(node.attrs),
        half_to_even_(node.attrs.Choice("round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}) == 1),
        minimum_range_(node.attrs.Float("ensure_minimum_range")) {
    if (half_to_even_ && scheme_.mode != Mode::kScaled) Fail("round_mode HALF_TO_EVEN needs the mode SCALED");
  }

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Channels channels = scheme_.CheckedChannels(context);
    const Shape range_shape = channels.count == 1 ? Shape() : Shape{channels.count};
    float* mins = context.Allocate(1, range_shape).data<float>();
    float* maxes = context.Allocate(2, range_shape).data<float>();
    min_first_.clear();
    clamping_.clear();
    for (int64_t channel = 0; channel < channels.count; ++channel) {
      FloatRange range = Widened(Scheme::RangeOf(context, channel));
      if (scheme_.mode == Mode::kMinFirst) {
        min_first_.emplace_back(scheme_.levels, range);
      } else {
        clamping_.push_back(scheme_.mode == Mode::kScaled ? Scaled(range) : MinCombined(range));
        range = clamping_.back().range;
      }
      mins[channel] = range.min;
      maxes[channel] = range.max;
    }
    // Signed levels are written through the unsigned type of their size.
    Tensor& output = context.Allocate(0, input.shape());
    const size_t bytes = DTypeSize(output.dtype());
    const auto write = [&]<class T>(T* levels) {
      if (scheme_.mode == Mode::kMinFirst) return channels.Apply(input.data<float>(), min_first_.data(), levels);
      channels.Apply(input.data<float>(), clamping_.data(), levels);
    };
    if (bytes == 1) write(static_cast<uint8_t*>(output.raw_data()));
    if (bytes == 2) write(static_cast<uint16_t*>(output.raw_data()));
    if (bytes == 4) write(static_cast<uint32_t*>(output.raw_data()));
  }

 private:
  using Rounding = ClampingQuantizer::Rounding;

  // Takes in 0, and keeps the ends apart.
  FloatRange Widened(FloatRange given) const {
    if (given.max < given.min) Fail("max_range is {}, which is less than min_range {}", given.max, given.min);
    const float min = std::min(0.0F, given.min);
    const float least_width = std::max({1.0F, std::abs(given.min), std::abs(given.max)}) * minimum_range_;
    return {min, std::max({0.0F, given.max, min + least_width})};
  }

  ClampingQuantizer MinCombined(FloatRange range) const {
    const auto scale = static_cast<float>(scheme_.levels.intervals() / (range.max - range.min));
    if (scheme_.levels.lowest == 0) return {range, range.min, scale, 0.5F, Rounding::kTruncate};
    return {range, range.min, scale, static_cast<float>(scheme_.levels.lowest), Rounding::kHalfAway};
  }

  ClampingQuantizer Scaled(FloatRange range) const {
    const float scale =
        std::min(ScaleToReach(scheme_.scaled_lowest, range.min), ScaleToReach(scheme_.highest, range.max));
    const FloatRange covered = {scheme_.scaled_lowest / scale, scheme_.highest / scale};
    return {covered, 0, scale, 0, half_to_even_ ? Rounding::kHalfToEven : Rounding::kHalfAway};
  }

  Scheme scheme_;
  bool half_to_even_;
  float minimum_range_;
  std::vector<MinFirstQuantizer> min_first_;
  std::vector<ClampingQuantizer> clamping_;
};

class Dequantize : public Kernel {
 public:
  explicit Dequantize(const NodeView& node) : scheme_(node.attrs) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Channels channels = scheme_.CheckedChannels(context);
    maps_.clear();
    for (int64_t channel = 0; channel < channels.count; ++channel)
      maps_.push_back(MapOf(Scheme::RangeOf(context, channel)));
    Tensor values = context.Scratch(DType::kFloat32, input.shape());
    Dispatch(kLevelTypes, input.dtype(),
             [&]<class T>() { channels.Apply(input.data<T>(), maps_.data(), values.data<float>()); });
    context.SetOutput(0, CastTensor(values, context.output_type(0), context.arena()));
  }

 private:
  Dequantizer MapOf(FloatRange range) const {
    const auto lowest = static_cast<float>(scheme_.levels.lowest);
    if (scheme_.mode == Mode::kMinFirst) return Dequantizer::MinFirst(scheme_.levels, range);
    if (scheme_.mode == Mode::kMinCombined)
      return {-lowest, (range.max - range.min) / (scheme_.highest - lowest), range.min};
    const float from_max = range.max / scheme_.highest;
    return {.scale = lowest == 0 ? from_max : std::max(range.min / scheme_.scaled_lowest, from_max)};
  }

  Scheme scheme_;
  std::vector<Dequantizer> maps_;
};

// The part of its range that the qint32 input takes up, from 0 or below.
FloatRange UsedRange(const KernelContext& context) {
  const FloatRange range = ReadRange(context, 1, "input");
  const Tensor& input = context.input(0);
  const int32_t* levels = input.data<int32_t>();
  int32_t least = std::numeric_limits<int32_t>::max();
  int32_t greatest = std::numeric_limits<int32_t>::min();
  for (int64_t i = 0, size = input.size(); i < size; ++i) {
    least = std::min(least, levels[i]);
    greatest = std::max(greatest, levels[i]);
  }
  const Levels all(DType::kQInt32);
  return {std::min(0.0F, all.Value(least, range)), all.Value(greatest, range)};
}

void RequantizationRange(KernelContext& context) { WriteRange(context, 0, UsedRange(context)); }

// Requantize is given the new range, and QuantizeDownAndShrinkRange finds it.
class Requantize : public Kernel {
 public:
  explicit Requantize(const NodeView& node) { RequireTypeAttr(node, "out_type", DType::kQUInt8); }

  void Run(KernelContext& context) override {
    const FloatRange from = ReadRange(context, 1, "input");
    const FloatRange to = context.num_inputs() > 3 ? RequestedRange(context) : UsedRange(context);
    // In fixed point. `scale` has 32 more bits, as the input spans 2^32 levels.
    constexpr int kFractionBits = 16;
    constexpr int kOne = 1 << kFractionBits;
    uint64_t scale = 0;
    int64_t offset = kOne / 2;
    if (const float width = to.max - to.min; width != 0) {
      const float middle = (from.min + from.max) / 2;
      scale = ToInteger(255.0 * kOne * (from.max - from.min) / width);
      offset += ToInteger(middle * static_cast<float>(255.0 / width) * kOne) -
                ToInteger(Limited(std::round(kOne * (to.min * 255.0) / width), -0x1p61, 0x1p61));
    }
    const auto narrow = [scale, offset](int64_t level) {
      const int64_t scaled = static_cast<int64_t>(static_cast<uint64_t>(ThroughFloat(level)) * scale) >> 32;
      return Limited<int64_t>((scaled + offset) >> kFractionBits, 0, 255);
    };
    const Tensor& input = context.input(0);
    MapElements(input.data<int32_t>(), input.size(), narrow, context.Allocate(0, input.shape()).data<uint8_t>());
    WriteRange(context, 1, to);
  }

 private:
  static FloatRange RequestedRange(const KernelContext& context) {
    const FloatRange range = ReadRange(context, 3, "the output");
    if (range.min <= 0 && range.max >= range.min) return range;
    Fail("the requested range is [{}, {}], but must rise from 0 or less", range.min, range.max);
  }
};

}  // namespace

void RegisterQuantizeKernels(KernelTable& kernels) {
  kernels.Add<Quantize>("QuantizeV2", {.types = kQuantizedTypes});
  kernels.Add<Dequantize>("Dequantize", {.types = kQuantizedTypes});
  const KernelTraits from_wide = {.types = {DType::kQInt32}, .type_attr = "Tinput"};
  kernels.Add("RequantizationRange", RequantizationRange, from_wide);
  kernels.Add<Requantize>("Requantize", from_wide);
  kernels.Add<Requantize>("QuantizeDownAndShrinkRange", from_wide);
}

}  // namespace tfmini

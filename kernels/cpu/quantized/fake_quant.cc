// The ops that round floats to the values of a quantised type: FakeQuantWithMinMax* and QuantizeAndDequantize*.
#include <vector>

#include "kernels/cpu/quantized/channels.h"
#include "kernels/cpu/quantized/levels.h"
#include "kernels/cpu/quantized/nudged_range.h"
#include "kernels/cpu/quantized/register.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// The ranges of a FakeQuantWithMinMax op or its gradient: its attrs, or the two inputs after `input`.
class WithRanges : public Kernel {
 protected:
  WithRanges(const NodeView& node, bool divides)
      : per_channel_(
            node.op.IsAnyOf({op::kFakeQuantWithMinMaxVarsPerChannel, op::kFakeQuantWithMinMaxVarsPerChannelGradient})),
        divides_(divides),
        lowest_(node.attrs.Bool("narrow_range") ? 1 : 0) {
    const int64_t bits = node.attrs.Int("num_bits");
    if (bits < 2 || bits > 16) Fail("num_bits is {}, but must lie in [2, 16]", bits);
    highest_ = static_cast<float>((1 << bits) - 1);
    if (!node.op.IsAnyOf({op::kFakeQuantWithMinMaxArgs, op::kFakeQuantWithMinMaxArgsGradient})) return;
    const FloatRange range = {node.attrs.Float("min"), node.attrs.Float("max")};
    if (!(range.min < range.max)) Fail("min is {}, but must be less than max {}", range.min, range.max);
    ranges_.emplace_back(range, lowest_, highest_, divides);
  }

  Channels ReadRanges(const KernelContext& context, int input) {
    const Tensor& x = context.input(input);
    if (per_channel_) RequireMinRank(x, 1, "inputs");
    const Channels channels(x.shape(), per_channel_ ? x.rank() - 1 : -1);
    if (context.num_inputs() == input + 1) return channels;
    const Tensor& min = context.input(input + 1);
    const Tensor& max = context.input(input + 2);
    channels.RequireOneEach(min, "min");
    channels.RequireOneEach(max, "max");
    ranges_.clear();
    for (int64_t i = 0; i < channels.count; ++i)
      ranges_.emplace_back(FloatRange{min.data<float>()[i], max.data<float>()[i]}, lowest_, highest_, divides_);
    return channels;
  }

  std::vector<NudgedRange> ranges_;

 private:
  bool per_channel_;
  bool divides_;
  float lowest_;
  float highest_;
};

template <bool kDivides>
class FakeQuant : public WithRanges {
 public:
  explicit FakeQuant(const NodeView& node) : WithRanges(node, kDivides) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Channels channels = ReadRanges(context, 0);
    auto* const y = context.AllocateOrReuse(0, input.shape(), {0}).data<float>();
    if (input.size() == 0) return;
    // A block of rows stays in the cache while each vector of channels has its turn.
    const int64_t block = std::max<int64_t>(8192 / channels.count, 16);
    ParallelFor(input.size() / channels.count, static_cast<double>(channels.count) / 2,
                [&](int64_t begin, int64_t end) {
                  for (; begin < end; begin += block) {
                    RoundToLevels(ranges_, input.data<float>() + begin * channels.count, std::min(block, end - begin),
                                  y + begin * channels.count);
                  }
                });
  }
};

// The gradient passes inside the range. Outside, it goes to the bound.
class FakeQuantGradient : public WithRanges {
 public:
  explicit FakeQuantGradient(const NodeView& node) : WithRanges(node, false) {}

  void Run(KernelContext& context) override {
    const Tensor& gradient = context.input(0);
    const Tensor& input = context.input(1);
    if (gradient.shape() != input.shape())
      Fail("gradients {} and inputs {} must have one shape", gradient.shape(), input.shape());
    const Channels channels = ReadRanges(context, 1);
    auto* const passed = context.Allocate(0, input.shape()).data<float>();
    for (int i = 1; i < context.num_outputs(); ++i) ZeroElements(context.Allocate(i, context.input(i + 1).shape()));
    for (int64_t i = 0; i < input.size(); ++i) {
      const NudgedRange& range = ranges_[i % channels.count];
      const float x = input.data<float>()[i];
      const bool passes = range.is_zero || (x >= range.min && x <= range.max);
      passed[i] = gradient.data<float>()[i] * (passes ? 1.0F : 0.0F);
      if (passes || std::isnan(x) || context.num_outputs() == 1) continue;
      context.output(x < range.min ? 1 : 2).data<float>()[i % channels.count] += gradient.data<float>()[i];
    }
  }
};

// Levels that are symmetric about 0, as far apart as the range needs.
template <class T>
struct ScaledLevels {
  T operator()(T x) const {
    const T level = (clamps ? Limited(x, min, max) : x) * scale;
    return (half_up ? std::floor(level + T{0.5}) : std::rint(level)) * step;
  }

  void Fit(T lowest, T highest) {
    const T from_min = ScaleToReach(lowest, min);
    const T from_max = ScaleToReach(highest, max);
    if (from_min < from_max) {
      scale = from_min;
      step = min / lowest;
      max = highest * step;
    } else {
      scale = from_max;
      step = max / highest;
      min = lowest * step;
    }
  }

  bool clamps;
  bool half_up;
  T min = std::numeric_limits<T>::infinity();
  T max = -std::numeric_limits<T>::infinity();
  T scale = 0;
  T step = 0;
};

// The first version has the range as attrs, and V3 has num_bits as an input.
class QuantizeAndDequantize : public Kernel {
 public:
  explicit QuantizeAndDequantize(const NodeView& node)
      : is_signed_(node.attrs.Bool("signed_input")), range_given_(node.attrs.Bool("range_given")) {
    const AttrMap& attrs = node.attrs;
    if (attrs.Has("num_bits")) bits_ = attrs.Int("num_bits");
    if (attrs.Has("axis")) axis_ = attrs.Int("axis");
    if (attrs.Has("narrow_range")) narrow_ = attrs.Bool("narrow_range");
    if (attrs.Has("round_mode")) half_up_ = attrs.Choice("round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == 1;
    if (attrs.Has("input_min")) attr_range_ = {attrs.Float("input_min"), attrs.Float("input_max")};
  }

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Channels channels(input.shape(), axis_);
    const int64_t bits = context.num_inputs() > 3 ? ScalarInt(context.input(3), "num_bits") : bits_;
    const int most_bits = is_signed_ ? 61 : 62;
    if (bits < 1 || bits > most_bits) Fail("num_bits is {}, but must lie in [1, {}]", bits, most_bits);
    const int64_t highest = (int64_t{1} << (is_signed_ ? bits - 1 : bits)) - 1;
    const int64_t lowest = is_signed_ ? -highest - (narrow_ ? 0 : 1) : 0;
    if (range_given_ && context.num_inputs() > 1) {
      channels.RequireOneEach(context.input(1), "input_min");
      channels.RequireOneEach(context.input(2), "input_max");
    }
    Dispatch(kFloatTypes, input.dtype(), [&]<class T>() {
      std::vector<ScaledLevels<T>> maps(input.size() > 0 || channels.whole ? channels.count : 0,
                                        {range_given_, half_up_});
      FindRanges(context, channels, maps);
      for (ScaledLevels<T>& map : maps) map.Fit(static_cast<T>(lowest), static_cast<T>(highest));
      channels.Apply(input.data<T>(), maps.data(), context.AllocateOrReuse(0, input.shape(), {0}).data<T>());
    });
  }

 private:
  template <class T>
  void FindRanges(const KernelContext& context, const Channels& channels, std::vector<ScaledLevels<T>>& maps) const {
    if (range_given_) {
      for (size_t i = 0; i < maps.size(); ++i) {
        maps[i].min = context.num_inputs() > 1 ? context.input(1).data<T>()[i] : attr_range_.min;
        maps[i].max = context.num_inputs() > 1 ? context.input(2).data<T>()[i] : attr_range_.max;
        if (channels.whole && !(maps[i].min <= maps[i].max)) {
          Fail("input_min is {}, but must not exceed input_max {}", maps[i].min, maps[i].max);
        }
      }
      return;
    }
    const T* x = context.input(0).data<T>();
    for (int64_t run = 0; run * channels.inner < channels.size; ++run) {
      ScaledLevels<T>& map = maps[run % channels.count];
      for (int64_t i = 0; i < channels.inner; ++i, ++x) {
        map.min = std::min(map.min, *x);
        map.max = std::max(map.max, *x);
      }
    }
  }

  bool is_signed_;
  bool range_given_;
  bool narrow_ = false;
  bool half_up_ = false;
  int64_t bits_ = 0;
  int64_t axis_ = -1;
  FloatRange attr_range_ = {0, 0};
};

}  // namespace

void RegisterFakeQuantKernels(KernelTable& kernels) {
  kernels.Add<FakeQuant<false>>("FakeQuantWithMinMaxArgs");
  kernels.Add<FakeQuant<true>>("FakeQuantWithMinMaxVars");
  kernels.Add<FakeQuant<false>>("FakeQuantWithMinMaxVarsPerChannel");
  for (const char* form : {"Args", "Vars", "VarsPerChannel"})
    kernels.Add<FakeQuantGradient>(fmt::format("FakeQuantWithMinMax{}Gradient", form));
  for (const char* version : {"", "V2", "V3", "V4"}) {
    kernels.Add<QuantizeAndDequantize>(std::string("QuantizeAndDequantize") + version,
                                       {.types = kFloatTypes, .widen = Widen::kHalf});
  }
}

}  // namespace tfmini

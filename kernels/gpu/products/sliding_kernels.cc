// Depthwise convolutions with constant filters, and poolings, in two dimensions.
#include <algorithm>
#include <cmath>

#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/device_epilogue.h"
#include "kernels/gpu/products/sliding.h"
#include "kernels/gpu/products/window_of.h"
#include "kernels/gpu/weights.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class Depthwise : public Kernel {
 public:
  explicit Depthwise(const NodeView& node)
      : spec_(node.attrs, 2),
        is_grouped_(node.op == op::kConv2D),
        is_narrow_(IsNarrow(node)),
        epilogue_(node),
        filter_(node) {}

  const char* Prepare(const KernelContext& context) override {
    const Shape& input = context.input(0).shape();
    const Shape& filter = context.input(1).shape();
    const WindowGeometry geometry = is_grouped_ ? spec_.Convolution(input, filter) : spec_.Depthwise(input, filter);
    if (is_grouped_ && geometry.groups == 1) return "the channels are not grouped";
    shape_ = geometry.output_shape;
    window_ = WindowOf(geometry);
    if (!window_) return kNoWindow;
    if (window_->in_channels != window_->out_channels && is_narrow_) return "a multiplier needs float32";
    return epilogue_.HasPlainSums(context, shape_) ? UnfitHalves(context, *window_) : kNoPlainSums;
  }

  void Run(KernelContext& context) override {
    Check(LaunchDepthwise(StreamOf(context), *window_, SourceOf(context.input(0)), FloatsOf(filter_.OnCard(context)),
                          epilogue_.Into(context, context.Allocate(0, shape_))),
          "launching a depthwise convolution");
  }

 private:
  WindowSpec spec_;
  bool is_grouped_;  // A Conv2D with a group for each input channel.
  bool is_narrow_;
  DeviceEpilogue epilogue_;
  Weights filter_;
  std::optional<Window> window_;  // Of the last inputs.
  Shape shape_;
};

Prepared MakeDepthwise(const NodeView& node) {
  const Tensor* filter = node.constants[Weights::kInput];
  if (filter == nullptr) return Decline("the filter is not constant");
  if (node.op == op::kConv2D && (filter->rank() != 4 || filter->dim(2) != 1)) return Decline("it is not depthwise");
  // The kernels multiply the padding too.
  const auto is_finite = [](float weight) { return std::isfinite(weight); };
  if (!std::all_of(FloatsOf(*filter), FloatsOf(*filter) + filter->size(), is_finite)) {
    return Decline("a weight is not finite");
  }
  return std::make_unique<Depthwise>(node);
}

class Pool : public Kernel {
 public:
  explicit Pool(const NodeView& node)
      : spec_(node.attrs, 2), pooling_(node.op == op::kMaxPool ? Pooling::kMax : Pooling::kAverage) {}

  const char* Prepare(const KernelContext& context) override {
    if (spec_.channel_window() != 1) return "the window spans channels";
    const WindowGeometry geometry = spec_.Pooling(context.input(0).shape());
    if (geometry.taps() > kMostTaps) return "the window is too large for one thread";
    shape_ = geometry.output_shape;
    window_ = WindowOf(geometry);
    return window_ ? UnfitHalves(context, *window_) : kNoWindow;
  }

  void Run(KernelContext& context) override {
    Check(LaunchPooling(StreamOf(context), pooling_, *window_, SourceOf(context.input(0)),
                        TargetOf(context.Allocate(0, shape_))),
          "launching a pooling");
  }

 private:
  static constexpr int64_t kMostTaps = 256;

  WindowSpec spec_;
  Pooling pooling_;
  std::optional<Window> window_;  // Of the last inputs.
  Shape shape_;
};

}  // namespace

void RegisterSlidingKernels(KernelTable& kernels) {
  KernelTraits traits = Traits("cuda depthwise", {DType::kFloat32});
  traits.packed_inputs = 1 << Weights::kInput;
  traits.takes_epilogue = traits.takes_halves = true;
  for (const char* op : {"DepthwiseConv2dNative", "Conv2D"}) kernels.Add(op, MakeDepthwise, traits);
  traits = Traits("cuda pooling", {DType::kFloat32});
  traits.takes_halves = true;
  for (const char* op : {"MaxPool", "AvgPool"}) kernels.Add<Pool>(op, traits);
}

}  // namespace tfmini::gpu

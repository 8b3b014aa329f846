// Depthwise convolutions with constant filters, and poolings, in two dimensions.
#include <algorithm>
#include <cmath>

#include "kernels/gpu/device_epilogue.h"
#include "kernels/gpu/products/sliding.h"
#include "kernels/gpu/products/window_of.h"
#include "kernels/gpu/weights.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class Depthwise : public Kernel {
 public:
  explicit Depthwise(const NodeView& node) : spec_(node.attrs, 2), epilogue_(node), filter_(node) {}

  const char* Prepare(const KernelContext& context) override {
    const WindowGeometry geometry = spec_.Depthwise(context.input(0).shape(), context.input(1).shape());
    shape_ = geometry.output_shape;
    window_ = WindowOf(geometry);
    if (!window_) return kNoWindow;
    return epilogue_.HasPlainSums(context, shape_) ? nullptr : kNoPlainSums;
  }

  void Run(KernelContext& context) override {
    Check(LaunchDepthwise(StreamOf(context), *window_, FloatsOf(context.input(0)), FloatsOf(filter_.OnCard(context)),
                          epilogue_.Into(context, context.Allocate(0, shape_))),
          "launching a depthwise convolution");
  }

 private:
  WindowSpec spec_;
  DeviceEpilogue epilogue_;
  Weights filter_;
  std::optional<Window> window_;  // Of the last inputs.
  Shape shape_;
};

Prepared MakeDepthwise(const NodeView& node) {
  const Tensor* filter = node.constants[Weights::kInput];
  if (filter == nullptr) return Decline("the filter is not constant");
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
    return window_ ? nullptr : kNoWindow;
  }

  void Run(KernelContext& context) override {
    Check(LaunchPooling(StreamOf(context), pooling_, *window_, FloatsOf(context.input(0)),
                        static_cast<float*>(context.Allocate(0, shape_).raw_data())),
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
  traits.takes_epilogue = true;
  kernels.Add("DepthwiseConv2dNative", MakeDepthwise, traits);
  for (const char* op : {"MaxPool", "AvgPool"}) kernels.Add<Pool>(op, Traits("cuda pooling", {DType::kFloat32}));
}

}  // namespace tfmini::gpu

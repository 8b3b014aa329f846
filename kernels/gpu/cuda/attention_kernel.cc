
#include "kernels/gpu/cuda/attention.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "kernels/gpu/cuda/unary.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/operands.h"
#include "registry/ops/attention_spec.h"

namespace tfmini::gpu {
namespace {

class Attention : public PlannedKernel {
 public:
  explicit Attention(const NodeView& node) : spec_(node) {}

  std::string Detail() const override { return IsHalf(factors_) ? fmt::format("{} on tensor cores", factors_) : ""; }

 private:
  bool Plan(const KernelContext& context) override {
    if (spec_.Resolve(context) != nullptr) return false;
    shape_ = spec_.output();
    const AttentionLayout& layout = spec_.layout();
    factors_ = HalfOf(CudaStream::Of(context).precision());
    for (const int input : {layout.query.input, layout.key.input, layout.value.input}) {
      if (IsHalf(context.input(input).dtype())) factors_ = context.input(input).dtype();
    }
    if (!IsHalf(factors_) || !SuitsTensorCores(layout)) factors_ = DType::kFloat32;
    return true;
  }

  void Launch(KernelContext& context) override {
    const AttentionLayout& layout = spec_.layout();
    // Operands often lie in one tensor, which is converted once.
    Tensor operands[kAttentionTensors];
    const auto operand = [&](int input) {
      if (!operands[input].has_value()) operands[input] = Converted(context, context.input(input), factors_);
      return operands[input].raw_data();
    };
    Tensor output = context.Scratch(IsHalf(factors_) ? context.output_type(0) : DType::kFloat32, shape_);
    AttentionLaunch launch{.layout = layout,
                           .query = operand(layout.query.input),
                           .key = operand(layout.key.input),
                           .value = operand(layout.value.input),
                           .output = TargetOf(output)};
    Tensor masks[AttentionLayout::kMostMasks];
    for (int i = 0; i < layout.mask_count; ++i) {
      masks[i] = context.input(layout.masks[i].values.input);
      if (IsHalf(masks[i].dtype())) masks[i] = Converted(context, masks[i], DType::kFloat32);
      launch.masks[i] = masks[i].raw_data();
    }
    Launched(IsHalf(factors_)
                 ? LaunchHalfAttention(StreamOf(context), SourceOf(operands[layout.key.input]).type, launch)
                 : LaunchAttention(StreamOf(context), launch));
    context.SetOutput(0, Converted(context, output, context.output_type(0)));
  }

  Tensor Converted(const KernelContext& context, const Tensor& x, DType type) const {
    if (x.dtype() == type) return IsHalf(type) ? Aligned(context, x) : x;
    Tensor y = context.Scratch(type, x.shape());
    Launched(LaunchCast(StreamOf(context), x.size(), SourceOf(x), TargetOf(y)));
    return y;
  }

  AttentionSpec spec_;
  DType factors_ = DType::kFloat32;
};

}  // namespace

void RegisterAttentionKernel(KernelTable& kernels) {
  KernelTraits traits = Traits("cuda attention", {DType::kFloat32}, ~uint64_t{0} << kAttentionTensors);
  traits.takes_halves = true;
  kernels.Add<Attention>("_Attention", traits);
}

}  // namespace tfmini::gpu

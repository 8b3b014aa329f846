// Layer norm, and chains of element-wise ops.
#include <algorithm>

#include "kernels/gpu/cuda/chain.h"
#include "kernels/gpu/cuda/elementwise_ops.h"
#include "kernels/gpu/cuda/layer_norm.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "registry/ops/chain_spec.h"
#include "registry/ops/layer_norm_spec.h"

namespace tfmini::gpu {
namespace {

class LayerNorm : public PlannedKernel {
 public:
  explicit LayerNorm(const NodeView& node) : spec_(*node.As<LayerNormSpec>()) {}

 private:
  using enum LayerNormSpec::Input;

  bool Plan(const KernelContext& context) override {
    shape_ = context.input(kX).shape();
    const auto dims = spec_.Dims(shape_, context.input(kGain).shape(), context.input(kOffset).shape());
    if (dims) dims_ = *dims;
    return dims.has_value();
  }

  void Launch(KernelContext& context) override {
    Launched(
        LaunchLayerNorm(StreamOf(context), {.rows = static_cast<uint32_t>(dims_.rows),
                                            .length = static_cast<uint32_t>(dims_.length),
                                            .period = static_cast<uint32_t>(dims_.period),
                                            .centered = spec_.centered,
                                            .epsilon = spec_.epsilon,
                                            .x = SourceOf(context.input(kX)),
                                            .gain = spec_.has_gain ? SourceOf(context.input(kGain)) : Source(),
                                            .offset = spec_.has_offset ? SourceOf(context.input(kOffset)) : Source(),
                                            .y = TargetOf(context.AllocateOrReuse(0, shape_, {kX}))}));
  }

  LayerNormSpec spec_;
  LayerNormDims dims_{};
};

class Chain : public PlannedKernel {
 public:
  explicit Chain(const NodeView& node) : spec_(node) {
    launch_.input_count = spec_.inputs();
    launch_.register_count = spec_.inputs() + spec_.places();
    for (const ChainSpec::Step& step : spec_.steps()) {
      const std::optional<UnaryOp> unary = FindOp(UnaryOps(), step.op);
      const std::optional<BinaryOp> binary = FindOp(BinaryOps(), step.op);
      if (unary ? !IsChained(*unary) : !binary || *binary > BinaryOp::kLastCommon) {
        Fail(ErrorCode::kInternal, "op {} cannot be part of a chain", step.op);
      }
      launch_.steps[launch_.step_count++] = {.is_unary = unary.has_value(),
                                             .unary = unary.value_or(UnaryOp()),
                                             .binary = binary.value_or(BinaryOp()),
                                             .a = RegisterOf(step.a.value),
                                             .b = RegisterOf(step.b.value),
                                             .result = static_cast<int8_t>(spec_.inputs() + step.place),
                                             .constant_a = step.a.constant,
                                             .constant_b = step.b.constant};
    }
  }

 private:
  int8_t RegisterOf(int value) const {
    if (value == ChainSpec::kConstant) return ChainLaunch::kConstant;
    return value < spec_.inputs() ? static_cast<int8_t>(value) : launch_.steps[value - spec_.inputs()].result;
  }

  bool Plan(const KernelContext& context) override {
    if (!spec_.Resolve(context)) return false;
    shape_ = spec_.result();
    launch_.count = static_cast<uint32_t>(shape_.num_elements());
    for (int i = 0; i < spec_.inputs() && launch_.count > 0; ++i) {
      const Spread spread(spec_.ShapeOf(i), shape_);
      ChainLaunch::Input& input = launch_.inputs[i];
      input.rank = spread.dims.rank();
      if (input.rank > ChainLaunch::kMostAxes) return false;
      std::ranges::transform(spread.dims, input.dims, [](int64_t dim) { return Divisor(static_cast<int>(dim)); });
      std::ranges::copy(spread.strides, input.strides);
    }
    return true;
  }

  void Launch(KernelContext& context) override {
    for (int i = 0; i < spec_.inputs(); ++i) launch_.inputs[i].values = SourceOf(context.input(i));
    launch_.result = TargetOf(spec_.AllocateResult(context));
    Launched(LaunchChain(StreamOf(context), launch_));
  }

  ChainSpec spec_;
  ChainLaunch launch_{};
};

}  // namespace

void RegisterFusedKernels(KernelTable& kernels) {
  KernelTraits traits = Traits("cuda layer norm", {DType::kFloat32});
  traits.takes_halves = true;
  kernels.Add<LayerNorm>("_LayerNorm", traits);
  traits.name = "cuda chain";
  kernels.Add<Chain>("_Chain", traits);
}

}  // namespace tfmini::gpu

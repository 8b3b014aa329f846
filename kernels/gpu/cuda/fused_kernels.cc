// Layer norm, attention and chains of element-wise ops.
#include <algorithm>

#include "kernels/gpu/cuda/attention.h"
#include "kernels/gpu/cuda/chain.h"
#include "kernels/gpu/cuda/elementwise_ops.h"
#include "kernels/gpu/cuda/layer_norm.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "registry/ops/attention_spec.h"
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
                                            .x = FloatsOf(context.input(kX)),
                                            .gain = spec_.has_gain ? FloatsOf(context.input(kGain)) : nullptr,
                                            .offset = spec_.has_offset ? FloatsOf(context.input(kOffset)) : nullptr,
                                            .y = FloatsOf(context.AllocateOrReuse(0, shape_, {kX}))}));
  }

  LayerNormSpec spec_;
  LayerNormDims dims_{};
};

class Attention : public PlannedKernel {
 public:
  explicit Attention(const NodeView& node) : spec_(node) {}

 private:
  bool Plan(const KernelContext& context) override {
    if (spec_.Resolve(context) != nullptr) return false;
    shape_ = spec_.output();
    return true;
  }

  void Launch(KernelContext& context) override {
    const AttentionLayout& layout = spec_.layout();
    AttentionLaunch launch{.layout = layout,
                           .query = FloatsOf(context.input(layout.query.input)),
                           .key = FloatsOf(context.input(layout.key.input)),
                           .value = FloatsOf(context.input(layout.value.input)),
                           .output = FloatsOf(context.Allocate(0, shape_))};
    for (int i = 0; i < layout.mask_count; ++i)
      launch.masks[i] = context.input(layout.masks[i].values.input).raw_data();
    Launched(LaunchAttention(StreamOf(context), launch));
  }

  AttentionSpec spec_;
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
      std::ranges::copy(spread.dims, input.dims);
      std::ranges::copy(spread.strides, input.strides);
    }
    return true;
  }

  void Launch(KernelContext& context) override {
    for (int i = 0; i < spec_.inputs(); ++i) launch_.inputs[i].data = FloatsOf(context.input(i));
    launch_.result = FloatsOf(spec_.AllocateResult(context));
    Launched(LaunchChain(StreamOf(context), launch_));
  }

  ChainSpec spec_;
  ChainLaunch launch_{};
};

}  // namespace

void RegisterFusedKernels(KernelTable& kernels) {
  constexpr TypeSet kTypes = {DType::kFloat32};
  kernels.Add<LayerNorm>("_LayerNorm", Traits("cuda layer norm", kTypes));
  kernels.Add<Attention>("_Attention", Traits("cuda attention", kTypes, ~uint64_t{0} << kAttentionTensors));
  kernels.Add<Chain>("_Chain", Traits("cuda chain", kTypes));
}

}  // namespace tfmini::gpu

#include "registry/ops/separable_block.h"

#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/separable_run.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/dispatch/final_kernel.h"

namespace tfmini::tuned {
namespace {

// The inputs of a stage start at `first`. For a later stage, that is the place before its weights, and is not read.
struct Stage {
  Stage(const NodeView& node, size_t first_input)
      : first(first_input), count(node.constants.size()), finisher(node), alone(node, {.tuned = true}) {
    if (BaseOp(node.op) == "Conv2D") weights.emplace(node, false);
  }

  std::span<const KernelContext::Input> Inputs(const KernelContext& context) const {
    return context.inputs().subspan(first, count);
  }
  const Shape& Filter(const KernelContext& context) const { return Inputs(context)[1].tensor->shape(); }

  size_t first;
  size_t count;
  Finisher finisher;
  KernelChoice alone;
  std::optional<MatrixWeights> weights;  // Of a pointwise stage.
};

class SeparableBlock : public FinalKernel {
 public:
  explicit SeparableBlock(const NodeView& node) {
    size_t first = 0;
    for (const FunctionAttr& stage : node.attrs.Functions("stages")) {
      const Epilogue epilogue = Epilogue::Of(*stage.attrs);
      const size_t count = std::max({1, epilogue.bias, epilogue.residual}) + 1;
      const auto own = std::span(node.constants).subspan(first, count);
      NodeView view{node.name,         stage.name,
                    *stage.attrs,      std::vector(count, DType::kFloat32),
                    node.output_types, {own.begin(), own.end()},
                    node.kernels,      node.cache};
      view.constants[0] = nullptr;
      if (!stages_.emplace_back(view, first).weights) {
        spec_.emplace(*stage.attrs, 2);
        middle_ = stages_.size() - 1;
      }
      first += count - 1;
    }
  }

  void Run(KernelContext& context) override {
    is_fused_ = Resolve(context);
    if (!is_fused_) return RunStages(context);
    Stage& last = stages_.back();
    Pointwise expand;
    Pointwise project;
    if (middle_ > 0)
      expand = {stages_[0].weights->Get(), stages_[0].finisher.BiasAndActivation(stages_[0].Inputs(context))};
    Shape shape = geometry_.output_shape;
    if (last.weights) {
      project.weights = last.weights->Get();
      shape[3] = project.weights.n;
    }
    const DType dtype = DType::kFloat32;
    KernelContext ending = context.Nested(last.Inputs(context), &context.output(0), {&dtype, 1});
    project.finish = last.finisher.Begin(ending, shape, Finisher::Residual::kOverwritten);
    const auto middle = stages_[middle_].Inputs(context);
    const Depthwise depthwise(context, geometry_, middle[1].tensor->data<float>(),
                              stages_[middle_].finisher.BiasAndActivation(middle));
    RunSeparable(context, geometry_, expand, depthwise, project, context.input(0).data<float>(),
                 context.output(0).data<float>());
    last.finisher.Complete(ending);
  }

  std::string Detail() const override { return is_fused_ ? "" : "stage by stage"; }

 private:
  // False for what the stages' own kernels must see to: groups, empty tensors and faults.
  bool Resolve(const KernelContext& context) {
    Shape shape = context.input(0).shape();
    const Shape& first = stages_[0].Filter(context);
    if (shape.rank() != 4 || shape[3] != first[2]) return false;
    if (middle_ > 0) shape[3] = first[3];
    if (shape != geometry_.input_shape) geometry_ = spec_->Depthwise(shape, stages_[middle_].Filter(context));
    return Depthwise::Unfit(geometry_) == nullptr;
  }

  void RunStages(KernelContext& context) {
    Tensor value = context.input(0);
    for (Stage& stage : stages_) {
      std::vector<Tensor> inputs;
      inputs.push_back(std::move(value));
      for (const KernelContext::Input& input : stage.Inputs(context).subspan(1)) inputs.push_back(*input.tensor);
      value = std::move(stage.alone.RunNested(context, std::move(inputs))[0]);
    }
    context.SetOutput(0, std::move(value));
  }

  std::vector<Stage> stages_;
  size_t middle_ = 0;
  std::optional<WindowSpec> spec_;
  WindowGeometry geometry_;
  bool is_fused_ = true;
};

}  // namespace

void RegisterSeparableBlock(KernelTable& kernels) { kernels.Add<SeparableBlock>(kSeparableBlockOp, Traits("packed")); }

}  // namespace tfmini::tuned

#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/separable_run.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/dispatch/node_view.h"
#include "registry/ops/ids.h"

namespace tfmini::tuned {
namespace {

// The inputs of a stage start at `first`. For a later stage, that is the place before its weights, and is not read.
struct Stage {
  Stage(const NodeView& node, size_t first_input) : first(first_input), count(node.constants.size()), finisher(node) {
    if (node.op == op::kConv2D) weights.emplace(node, false);
  }

  std::span<const KernelContext::Input> Inputs(const KernelContext& context) const {
    return context.inputs().subspan(first, count);
  }
  const Shape& Filter(const KernelContext& context) const { return Inputs(context)[1].tensor->shape(); }

  size_t first;
  size_t count;
  Finisher finisher;
  std::optional<MatrixWeights> weights;  // Of a pointwise stage.
};

class SeparableBlock : public Kernel {
 public:
  explicit SeparableBlock(const NodeView& node) {
    size_t first = 0;
    for (const Node& stage : node.body->nodes) {
      const NodeView view = ViewOfPart(node, stage);
      if (!stages_.emplace_back(view, first).weights) {
        spec_.emplace(stage.attrs, 2);
        middle_ = stages_.size() - 1;
      }
      first += stage.inputs.size() - 1;
    }
  }

  void Run(KernelContext& context) override {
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

  const char* Prepare(const KernelContext& context) override {
    return Resolve(context) ? nullptr : "there are groups, or an input is empty or invalid";
  }

  std::string Detail() const override {
    const std::optional<MatrixWeights>& weights = (middle_ > 0 ? stages_.front() : stages_.back()).weights;
    return weights ? weights->Described("", weights->type()) : "";
  }

 private:
  bool Resolve(const KernelContext& context) {
    Shape shape = context.input(0).shape();
    const Shape& first = stages_[0].Filter(context);
    if (shape.rank() != 4 || shape[3] != first[2]) return false;
    if (middle_ > 0) shape[3] = first[3];
    if (shape != geometry_.input_shape) geometry_ = spec_->Depthwise(shape, stages_[middle_].Filter(context));
    return Depthwise::Unfit(geometry_) == nullptr;
  }

  std::vector<Stage> stages_;
  size_t middle_ = 0;
  std::optional<WindowSpec> spec_;
  WindowGeometry geometry_;
};

}  // namespace

void RegisterSeparableBlock(KernelTable& kernels) { kernels.Add<SeparableBlock>("_SeparableBlock", Traits("packed")); }

}  // namespace tfmini::tuned

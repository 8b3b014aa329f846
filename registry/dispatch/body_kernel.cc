#include "registry/dispatch/body_kernel.h"

#include <algorithm>
#include <optional>
#include <set>

#include "registry/dispatch/node_view.h"

namespace tfmini {
namespace {

constexpr KernelTraits kTraits = {.name = "body"};

class BodyKernel : public Kernel {
 public:
  BodyKernel(const NodeView& node, HostBackends backends)
      : body_(node.body),
        input_types_(node.input_types),
        kernels_(node.kernels),
        store_(node.store),
        backends_(backends) {
    for (const Tensor* constant : node.constants) constants_.push_back(constant != nullptr ? *constant : Tensor());
  }

  void Run(KernelContext& context) override {
    if (steps_.empty()) MakeSteps();
    try {
      for (size_t i = 0; i < steps_.size(); ++i) RunPart(context, i);
      for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, *ValueAt(context, body_->results[i]));
    } catch (...) {
      Release();
      throw;
    }
    Release();
  }

 private:
  struct Step {
    std::optional<KernelChoice> kernel;  // None for a constant.
    std::vector<KernelContext::Input> inputs;
    std::vector<Tensor> outputs;
  };

  // Put off until now, because the faster kernel in front of this one seldom declines.
  void MakeSteps() {
    const std::string name;
    const AttrMap attrs;
    NodeView outer = {name, {}, attrs, input_types_, {}, {}, kernels_, store_, nullptr, body_};
    for (const Tensor& constant : constants_) outer.constants.push_back(constant.has_value() ? &constant : nullptr);
    std::vector<Step> steps(body_->nodes.size());
    std::set<Edge> read_later(body_->results.begin(), body_->results.end());
    for (size_t i = steps.size(); i-- > 0;) {
      const Node& part = body_->nodes[i];
      steps[i].outputs.resize(part.types.size(), part.value);
      if (part.is_const()) continue;
      steps[i].kernel.emplace(ViewOfPart(outer, part), backends_);
      for (const Edge input : part.inputs) {
        const bool is_computed = input.node != kOuterInput && body_->ConstantAt(input) == nullptr;
        steps[i].inputs.push_back(
            {nullptr, is_computed && !read_later.contains(input) && std::ranges::count(part.inputs, input) == 1});
      }
      read_later.insert(part.inputs.begin(), part.inputs.end());
    }
    steps_ = std::move(steps);
  }

  Tensor* ValueAt(const KernelContext& context, Edge edge) {
    return edge.node == kOuterInput ? context.inputs()[edge.port].tensor : &steps_[edge.node].outputs[edge.port];
  }

  void RunPart(const KernelContext& context, size_t number) {
    const Node& part = body_->nodes[number];
    Step& step = steps_[number];
    if (!step.kernel) return;
    for (size_t i = 0; i < part.inputs.size(); ++i) step.inputs[i].tensor = ValueAt(context, part.inputs[i]);
    KernelContext nested = context.Nested(step.inputs, step.outputs.data(), part.types);
    try {
      step.kernel->Run(nested);
    } catch (...) {
      if (part.name.empty()) throw;
      RethrowWithContext(part.Label());
    }
    for (const KernelContext::Input& input : step.inputs) {
      if (input.last_use) input.tensor->Reset();
    }
  }

  void Release() {
    for (Step& step : steps_) {
      if (step.kernel) std::ranges::for_each(step.outputs, &Tensor::Reset);
    }
  }

  std::shared_ptr<const Body> body_;
  std::vector<DType> input_types_;
  std::vector<Tensor> constants_;
  const KernelTable& kernels_;
  WeightStore* store_;
  HostBackends backends_;
  std::vector<Step> steps_;
};

class LoopKernel : public Kernel {
 public:
  void Run(KernelContext& /*context*/) override { throw LoopNeeded(); }
};

}  // namespace

KernelChoice::Candidate BodyCandidate(const NodeView& node, HostBackends backends) {
  if (node.op->Has(kStandsForLoop)) return {&kTraits, std::make_unique<LoopKernel>()};
  return {&kTraits, std::make_unique<BodyKernel>(node, backends)};
}

}  // namespace tfmini

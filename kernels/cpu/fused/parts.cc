// The reference for the ops that carry their parts: it runs them one by one.
#include <algorithm>

#include "ir/body.h"
#include "kernels/cpu/fused/register.h"
#include "registry/dispatch/kernel_choice.h"

namespace tfmini {
namespace {

class PartsKernel : public Kernel {
 public:
  explicit PartsKernel(const NodeView& node)
      : packed_(node.attrs.Functions(kPartsAttr)),
        input_types_(node.input_types),
        kernels_(node.kernels),
        cache_(node.cache) {}

  void Run(KernelContext& context) override {
    if (steps_.empty()) MakeSteps();
    try {
      for (size_t i = 0; i < parts_.size(); ++i) RunPart(context, i);
    } catch (...) {
      for (Step& step : steps_) std::ranges::for_each(step.outputs, &Tensor::Reset);
      throw;
    }
    context.SetOutput(0, std::move(steps_.back().outputs[0]));
  }

 private:
  struct Step {
    std::optional<KernelChoice> kernel;  // None for a constant.
    std::vector<KernelContext::Input> inputs;
    std::vector<Tensor> outputs;
    size_t last_reader = 0;
  };

  // Put off until now, because the faster kernel in front of this one seldom declines.
  void MakeSteps() {
    parts_ = UnpackParts(packed_);
    std::vector<Step> steps(parts_.size());
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Node& part = parts_[i];
      if (part.is_const()) continue;
      NodeView view{part.name, part.op, part.attrs, {}, part.types, {}, kernels_, cache_};
      for (const Edge input : part.inputs) {
        const bool outer = input.node == kOuterInput;
        view.input_types.push_back(outer ? input_types_[input.port] : parts_[input.node].types[input.port]);
        view.constants.push_back(ConstantPart(parts_, input));
        if (!outer) steps[input.node].last_reader = i;
      }
      steps[i].kernel.emplace(view);
      steps[i].inputs.resize(part.inputs.size());
      steps[i].outputs.resize(part.types.size());
    }
    steps_ = std::move(steps);
  }

  void RunPart(const KernelContext& context, size_t number) {
    const Node& part = parts_[number];
    Step& step = steps_[number];
    if (!step.kernel) return;
    for (size_t i = 0; i < part.inputs.size(); ++i) {
      const Edge input = part.inputs[i];
      step.inputs[i].tensor = input.node == kOuterInput       ? context.inputs()[input.port].tensor
                              : parts_[input.node].is_const() ? &parts_[input.node].value
                                                              : &steps_[input.node].outputs[input.port];
    }
    KernelContext nested = context.Nested(step.inputs, step.outputs.data(), part.types);
    try {
      step.kernel->Run(nested);
    } catch (...) {
      RethrowWithContext(part.Label());
    }
    for (const Edge input : part.inputs) {
      if (input.node == kOuterInput || steps_[input.node].last_reader != number) continue;
      std::ranges::for_each(steps_[input.node].outputs, &Tensor::Reset);
    }
  }

  std::vector<FunctionAttr> packed_;
  std::vector<DType> input_types_;
  const KernelTable& kernels_;
  SharedCache* cache_;
  std::vector<Node> parts_;
  std::vector<Step> steps_;
};

}  // namespace

void RegisterPartsKernel(KernelTable& kernels, std::string_view op) { kernels.Add<PartsKernel>(op, {.name = "parts"}); }

}  // namespace tfmini

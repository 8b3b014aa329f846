#include "kernels/cpu/fused/register.h"
#include "registry/dispatch/epilogue_steps.h"

namespace tfmini {
namespace {

std::vector<DType> BaseInputTypes(const NodeView& node) {
  const Epilogue epilogue = Epilogue::Of(node.attrs);
  const int added = (epilogue.bias >= 0 ? 1 : 0) + (epilogue.residual >= 0 ? 1 : 0);
  return {node.input_types.begin(), node.input_types.end() - added};
}

class UnfusedKernel : public Kernel {
 public:
  explicit UnfusedKernel(const NodeView& node)
      : base_inputs_(BaseInputTypes(node).size()),
        base_(NestedKernel(node, std::string(BaseOp(node.op)), node.attrs, BaseInputTypes(node), node.output_types)),
        epilogue_(node) {}

  void Run(KernelContext& context) override {
    const DType dtype = context.output_type(0);
    Tensor result;
    KernelContext base = context.Nested(context.inputs().first(base_inputs_), &result, {&dtype, 1});
    base_.Run(base);
    context.SetOutput(0, epilogue_.AddResidualAndActivate(context, epilogue_.AddBias(context, std::move(result))));
  }

 private:
  size_t base_inputs_;
  KernelChoice base_;
  EpilogueSteps epilogue_;
};

}  // namespace

void RegisterFusedKernels(KernelTable& kernels) {
  for (const std::string_view base : kEpilogueBases) kernels.Add<UnfusedKernel>(FusedOp(base));
}

}  // namespace tfmini

#include "registry/dispatch/epilogue_steps.h"

#include "registry/ops/ids.h"

namespace tfmini {
namespace {

Tensor RunInPlace(KernelChoice& kernel, const KernelContext& outer, Tensor value, const Tensor* operand) {
  const DType dtype = value.dtype();
  Tensor second = operand != nullptr ? *operand : Tensor();
  const KernelContext::Input inputs[] = {{&value, true}, {&second, false}};
  Tensor result;
  KernelContext context = outer.Nested({inputs, operand != nullptr ? 2U : 1U}, &result, {&dtype, 1});
  kernel.Run(context);
  return result;
}

}  // namespace

EpilogueSteps::EpilogueSteps(const NodeView& node) : epilogue_(EpilogueOf(node)) {
  const DType dtype = node.output_types[0];
  const AttrMap attrs = {{"T", Attr::Type(dtype)}, {"alpha", Attr::Float(epilogue_.alpha)}};
  if (epilogue_.bias >= 0 || epilogue_.residual >= 0)
    add_ = NestedKernel(node, op::kAddV2, attrs, {dtype, dtype}, {dtype});
  if (epilogue_.kind() != Activation::kNone)
    activation_ = NestedKernel(node, OpId(epilogue_.activation.name()), attrs, {dtype}, {dtype});
}

Tensor EpilogueSteps::AddBias(const KernelContext& context, Tensor result) {
  if (!add_ || epilogue_.bias < 0) return result;
  return RunInPlace(*add_, context, std::move(result), &context.input(epilogue_.bias));
}

Tensor EpilogueSteps::AddResidualAndActivate(const KernelContext& context, Tensor result) {
  if (add_ && epilogue_.residual >= 0) {
    result = RunInPlace(*add_, context, std::move(result), &context.input(epilogue_.residual));
  }
  if (activation_) result = RunInPlace(*activation_, context, std::move(result), nullptr);
  return result;
}

}  // namespace tfmini

#include "kernels/cpu/tuned/finisher.h"

namespace tfmini::tuned {

Finisher::Finisher(const NodeView& node) {
  const Epilogue epilogue = EpilogueOf(node);
  bias_ = epilogue.bias;
  residual_ = epilogue.residual;
  activation_ = epilogue.kind();
  alpha_ = epilogue.alpha;
  if (residual_ >= 0) steps_ = std::make_unique<EpilogueSteps>(node);
}

Finish Finisher::BiasAndActivation(std::span<const KernelContext::Input> inputs) const {
  return {
      .bias = bias_ >= 0 ? inputs[bias_].tensor->data<float>() : nullptr, .activation = activation_, .alpha = alpha_};
}

Finish Finisher::Begin(KernelContext& context, const Shape& shape, Residual residual) {
  Finish finish = BiasAndActivation(context.inputs());
  is_pending_ = residual_ >= 0 && (residual == Residual::kLeft || context.input(residual_).shape() != shape);
  if (is_pending_) {
    finish.activation = Activation::kNone;
  } else if (residual_ >= 0) {
    finish.addend = context.input(residual_).data<float>();
    finish.addend_stride = shape[shape.rank() - 1];
  }
  if (finish.addend != nullptr && residual == Residual::kOverwritten) {
    context.AllocateOrReuse(0, shape, {residual_});
  } else {
    context.Allocate(0, shape);
  }
  return finish;
}

}  // namespace tfmini::tuned

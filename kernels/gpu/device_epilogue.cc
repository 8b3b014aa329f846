#include "kernels/gpu/device_epilogue.h"

#include "kernels/gpu/cuda/epilogue.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/operands.h"

namespace tfmini::gpu {
namespace {

bool IsBiasOf(const Tensor& bias, const Shape& result) { return bias.size() == result[result.rank() - 1]; }

}  // namespace

DeviceEpilogue::DeviceEpilogue(const NodeView& node) : spec_(EpilogueOf(node)), activation_(spec_.kind()) {}

bool DeviceEpilogue::HasPlainSums(const KernelContext& context, const Shape& result) const {
  return (bias() < 0 || IsBiasOf(context.input(bias()), result)) &&
         (residual() < 0 || context.input(residual()).shape() == result);
}

Finish DeviceEpilogue::Into(const KernelContext& context, Tensor& result) const {
  return {TargetOf(result), bias() < 0 ? nullptr : FloatsOf(context.input(bias())),
          residual() < 0 ? Source() : SourceOf(context.input(residual())), activation_, spec_.alpha};
}

Tensor DeviceEpilogue::Apply(const KernelContext& context, Tensor result) const {
  const Tensor offsets = bias() >= 0 ? context.input(bias()) : Tensor();
  if (offsets.has_value() && !IsBiasOf(offsets, result.shape())) {
    Fail("the bias {} does not match the channels of {}", offsets.shape(), result.shape());
  }
  Tensor addend;
  if (residual() >= 0) {
    const Shape shape = BroadcastShapes(result.shape(), context.input(residual()).shape());
    result = Broadcast(context, std::move(result), shape);
    addend = Broadcast(context, context.input(residual()), shape);
  }
  Launch(context, result, offsets, addend);
  return result;
}

Tensor DeviceEpilogue::Activate(const KernelContext& context, Tensor result) const {
  Launch(context, result, {}, {});
  return result;
}

void DeviceEpilogue::Launch(const KernelContext& context, Tensor& result, const Tensor& bias,
                            const Tensor& residual) const {
  if (!bias.has_value() && !residual.has_value() && activation_ == Activation::kNone) return;
  Check(LaunchEpilogue(StreamOf(context), {.element_size = static_cast<int>(DTypeSize(result.dtype())),
                                           .values = result.raw_data(),
                                           .count = result.size(),
                                           .bias = bias.raw_data(),
                                           .channels = bias.has_value() ? bias.size() : 1,
                                           .residual = residual.raw_data(),
                                           .activation = activation_,
                                           .alpha = spec_.alpha}),
        "launching an epilogue");
}

}  // namespace tfmini::gpu

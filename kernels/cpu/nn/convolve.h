// A convolution and its two gradients, for any geometry. The result is allocated, and of the operands' type.
#pragma once

#include "registry/kernel.h"
#include "registry/ops/window_spec.h"

namespace tfmini {

inline constexpr auto kConvolutionTypes = kFloatTypes + TypeList<int32_t>();

void Convolve(const KernelContext& context, const WindowGeometry& geometry, const Tensor& input, const Tensor& filter,
              Tensor& output);

void ConvolveBackToInput(const KernelContext& context, const WindowGeometry& geometry, const Tensor& gradient,
                         const Tensor& filter, Tensor& input);

void ConvolveBackToFilter(const KernelContext& context, const WindowGeometry& geometry, const Tensor& input,
                          const Tensor& gradient, Tensor& filter);

}  // namespace tfmini

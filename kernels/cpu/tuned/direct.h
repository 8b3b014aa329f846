#pragma once

#include <span>

#include "kernels/cpu/tuned/packed_product.h"
#include "registry/kernel.h"
#include "registry/ops/window_spec.h"

namespace tfmini::tuned {

// A copy of the images with the zeros that `axes` put around them. The padding then counts as input in `axes`.
Tensor Padded(const KernelContext& context, const float* images, int64_t batch, int64_t channels,
              std::array<WindowAxis, 3>& axes);

// Whether each output is a product with the input pixel in its place.
bool IsPointwise(const WindowGeometry& geometry);

// One group of a convolution, as a product of its windows with the filter. `input`, `output` and `finish` point to
// the group's first channel. The output must have elements.
void ConvolveDirectly(const KernelContext& context, const WindowGeometry& geometry, const float* input,
                      PackedMatrix filter, float* output, const Finish& finish);

// The same for some pixels of a convolution without groups, numbered through the batch. The output must not be the
// addend.
void ConvolvePixels(const KernelContext& context, const WindowGeometry& geometry, std::span<const int64_t> pixels,
                    const float* input, PackedMatrix filter, float* output, const Finish& finish);

}  // namespace tfmini::tuned

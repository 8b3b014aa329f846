// Distributions that are drawn by rejection, each element from its own place in the stream.
#pragma once

#include <span>

#include "core/tensors.h"
#include "kernels/cpu/random/philox.h"

namespace tfmini {

// The shape of y ends in that of the parameters; throws Error otherwise. The values are TensorFlow's.
void FillGamma(const Philox& stream, const Tensor& alphas, Tensor& y);
void FillPoisson(const Philox& stream, const Tensor& rates, Tensor& y);

// The parameters are means, deviations, lower and upper bounds: one of each for all of y, or for each of its rows.
// The distribution is TensorFlow's, but not the values.
void FillBoundedNormal(const Philox& stream, std::span<const Tensor, 4> parameters, Tensor& y);

}  // namespace tfmini

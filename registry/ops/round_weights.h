// Tells weights that somebody wrote down, such as counts, box filters and stencils, from trained ones. Graphs compare
// and truncate their sums, so nothing may round them that TensorFlow does not.
#pragma once

#include <cstdint>

#include "tfmini/tensor.h"

namespace tfmini {

// Both take float32 weights, which may be mapped, as [outer, channels, inner], where `channels` are the output's. They
// read only a few of each channel's weights if those are trained.

// Whether the weights of any channel are integers, or small integers times a power of two, and not all 0.
bool HasIntegerChannel(const Tensor& weights, int64_t channels, int64_t inner = 1);

// Whether the weights of each channel are small multiples of one value.
bool AreSmallMultiples(const Tensor& weights, int64_t channels, int64_t inner = 1);

}  // namespace tfmini

#pragma once

#include "tfmini/export.h"
#include "tfmini/tensor.h"

namespace tfmini {

// Zeros in host memory that a GPU reads and writes directly, so a feed or a result in it needs no staging copy.
// Pinning is slow: make the tensor once and refill it. Without a usable GPU, and for strings, the memory is ordinary.
// Throws Error if the shape is invalid or the memory is not to be had.
TFMINI_API Tensor PinnedTensor(DType dtype, const Shape& shape);

}  // namespace tfmini

// The checks that every picture passes, whatever its format.
#pragma once

#include <cstdint>

#include "core/types.h"
#include "tfmini/tensor.h"

namespace tfmini {

// Throws Error if a side is not positive, or the picture has more samples than Limits::unpacked_bytes or than 2^29,
// which is TensorFlow's limit too.
void CheckPictureSize(int64_t height, int64_t width, int64_t channels);

// Uninitialised, after CheckPictureSize.
Tensor AllocatePicture(DType dtype, int64_t height, int64_t width, int64_t channels);

// Throws Error unless the tensor has one of the types and a shape [height, width, 1 to 4] that passes the size check.
void RequirePicture(const Tensor& picture, TypeSet types);

}  // namespace tfmini

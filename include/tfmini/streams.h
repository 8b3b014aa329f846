// Device tensors beside runs that return before the GPU is done; see SessionOptions::results_on_device.
#pragma once

#include <memory>

#include "tfmini/export.h"
#include "tfmini/tensor.h"

namespace tfmini {

// As Tensor::BorrowDevice, but the tensor and its copies keep `owner` alive. A session holds such a feed until the GPU
// has read it, and lets go of it in a later run or when it is destroyed.
TFMINI_API Tensor AdoptDevice(DType dtype, const Shape& shape, void* data, int device,
                              std::shared_ptr<const void> owner);

// Makes the work that a cudaStream_t gets from now on wait until `result` is complete. The host does not wait. It does
// nothing for a tensor that is complete or borrowed. Throws Error if CUDA fails.
TFMINI_API void MakeStreamWait(void* stream, const Tensor& result);

}  // namespace tfmini

#pragma once

#include "registry/gpu_backend.h"

namespace tfmini {

// Loads the GPU module on first use. Throws Error with what was found and what is needed.
GpuBackend& LoadGpuBackend();

// Whether the first GPU can be opened. Asked once for each process.
bool HasUsableGpu();

// The same elements as a tensor that `stream` does all copies of. It is never written to.
Tensor AttachedTo(Stream& stream, const Tensor& tensor);

}  // namespace tfmini

#pragma once

#include "registry/gpu_backend.h"

namespace tfmini {

// Loads the GPU module on first use. Throws Error with what was found and what is needed.
GpuBackend& LoadGpuBackend();

// Whether the first GPU can be opened. Asked once for each process.
bool HasUsableGpu();

}  // namespace tfmini

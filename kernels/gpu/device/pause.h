#pragma once

#include <cuda_runtime_api.h>

namespace tfmini::gpu {

// Keeps the stream busy for about this long.
cudaError_t LaunchPause(cudaStream_t stream, unsigned microseconds);

}  // namespace tfmini::gpu

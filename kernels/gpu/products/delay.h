#pragma once

#include <cuda_runtime_api.h>

namespace tfmini::gpu {

// Holds up the stream for at least about this long.
cudaError_t LaunchDelay(cudaStream_t stream, double microseconds);

}  // namespace tfmini::gpu

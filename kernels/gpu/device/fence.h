#pragma once

#include <cuda_runtime_api.h>

#include "core/device.h"

namespace tfmini::gpu {

// Follows what `stream` holds. Its card must be the current one.
std::shared_ptr<const Fence> NewFence(int ordinal, cudaStream_t stream);

}  // namespace tfmini::gpu

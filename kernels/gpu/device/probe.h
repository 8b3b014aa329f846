#pragma once

#include <cuda_runtime_api.h>

namespace tfmini::gpu {

// Whether the module's own kernels can run on the current card.
cudaError_t ProbeDeviceCode();

// The architectures that they were compiled for, as ten times the number in "sm_75", and then a 0.
const int* BuiltArchitectures();

}  // namespace tfmini::gpu

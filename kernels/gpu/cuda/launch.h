// The little that device code and host code share. It stays light, because nvcc reads it once for each architecture.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace tfmini::gpu {

// One stream's first fault. It lies in host memory that the device can write.
struct FaultRecord {
  int32_t id;  // 0 while there is none.
  int64_t values[2];
};

struct FaultSink {
#ifdef __CUDACC__
  // The kernel must still write its outputs, with any values, and stay inside its tensors.
  __device__ void Report(int64_t first, int64_t second = 0) const {
    if (atomicCAS(claim, 0, id) != 0) return;
    record->values[0] = first;
    record->values[1] = second;
    record->id = id;
  }
#endif

  int32_t* claim;  // In device memory; 0 while no fault has been reported.
  FaultRecord* record;
  int32_t id;
};

}  // namespace tfmini::gpu

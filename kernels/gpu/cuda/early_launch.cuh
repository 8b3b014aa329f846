// From sm_90 on, a kernel may start while the one before it in the stream still runs, which hides its launch and lets
// it fetch weights meanwhile.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace tfmini::gpu {

// Every thread calls this before it writes global memory, or reads any but constants. It lets the next kernel start.
__device__ inline void AwaitInputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;\ngriddepcontrol.wait;" ::: "memory");
#endif
}

struct Grid {
  dim3 blocks;  // Those that differ only in y form a cluster.
  int threads;
  int shared_bytes = 0;
  bool needs_cache = false;  // Then it seldom starts early. It must be the same for each launch of a kernel.
};

// That is up to the driver, which may be older or newer than the toolkit.
inline bool CanCaptureEarlyLaunches() {
  static const bool can = [] {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess && version >= 12030;
  }();
  return can;
}

template <class... Arguments>
cudaError_t LaunchEarly(cudaStream_t stream, void (*kernel)(Arguments...), const Grid& grid,
                        const Arguments&... arguments) {
  cudaFuncAttributes built;
  if (const cudaError_t status = cudaFuncGetAttributes(&built, kernel); status != cudaSuccess) return status;
  // Two kernels share a multiprocessor only if they divide its memory alike.
  if (!grid.needs_cache && built.preferredShmemCarveout != cudaSharedmemCarveoutMaxShared) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutMaxShared);
  }
  cudaLaunchAttribute attributes[2] = {};
  unsigned count = 0;
  if (built.ptxVersion >= 90 && CanCaptureEarlyLaunches()) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.blocks.y > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {1, grid.blocks.y, 1};
  }
  const cudaLaunchConfig_t config = {grid.blocks, dim3(grid.threads), static_cast<size_t>(grid.shared_bytes),
                                     stream,      attributes,         count};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace tfmini::gpu

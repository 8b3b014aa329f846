#pragma once

#include "kernels/gpu/cuda/elements.cuh"

namespace tfmini::gpu {

constexpr uint32_t kWarpThreads = 32;

// Gives each of a row's threads the maximum or the sum of their values. The whole block must call it, and
// must pass a barrier before it calls the same instance again.
template <bool kMax, class T>
__device__ T AcrossRow(T value, uint32_t lanes) {
  const auto combine = [](T a, T b) { return kMax ? Larger(a, b) : a + b; };
  for (uint32_t half = min(lanes, kWarpThreads) / 2; half > 0; half /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffff, value, half));
  }
  if (lanes <= kWarpThreads) return value;
  __shared__ T of_warp[kBlockThreads / kWarpThreads];
  if (threadIdx.x % kWarpThreads == 0) of_warp[threadIdx.x / kWarpThreads] = value;
  __syncthreads();
  const T* row = of_warp + threadIdx.x / lanes * (lanes / kWarpThreads);
  value = row[0];
  for (uint32_t warp = 1; warp < lanes / kWarpThreads; ++warp) value = combine(value, row[warp]);
  return value;
}

}  // namespace tfmini::gpu

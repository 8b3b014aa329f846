#include <cuda_fp16.h>

#include "kernels/gpu/cuda/activation.cuh"
#include "kernels/gpu/cuda/epilogue.h"

namespace tfmini::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostBlocks = 1 << 16;

template <class T, class Sum>
__global__ void FinishInPlace(const EpilogueLaunch launch) {
  auto* values = static_cast<T*>(launch.values);
  const auto* bias = static_cast<const T*>(launch.bias);
  const auto* residual = static_cast<const T*>(launch.residual);
  // Both fit 32 bits, where division is much cheaper.
  const uint32_t first = blockIdx.x * kThreads + threadIdx.x;
  const uint32_t step = gridDim.x * kThreads;
  const auto channels = static_cast<uint32_t>(launch.channels);
  uint32_t channel = first % channels;
  for (int64_t i = first; i < launch.count; i += step, channel = (channel + step) % channels) {
    auto x = static_cast<Sum>(values[i]);
    if (bias != nullptr) x += static_cast<Sum>(bias[channel]);
    if (residual != nullptr) x += static_cast<Sum>(residual[i]);
    values[i] = static_cast<T>(Activate<Sum>(x, launch.activation, launch.alpha));
  }
}

}  // namespace

cudaError_t LaunchEpilogue(cudaStream_t stream, const EpilogueLaunch& launch) {
  if (launch.count == 0) return cudaSuccess;
  if (launch.channels < 1 || launch.channels > INT32_MAX) return cudaErrorInvalidValue;
  const int64_t needed = (launch.count + kThreads - 1) / kThreads;
  const auto blocks = static_cast<unsigned>(needed < kMostBlocks ? needed : kMostBlocks);
  const auto kernel = launch.element_size == 2   ? FinishInPlace<__half, float>
                      : launch.element_size == 4 ? FinishInPlace<float, float>
                                                 : FinishInPlace<double, double>;
  kernel<<<blocks, kThreads, 0, stream>>>(launch);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu

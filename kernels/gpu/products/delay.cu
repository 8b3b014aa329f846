#include <cstdint>

#include "kernels/gpu/products/delay.h"

namespace tfmini::gpu {
namespace {

constexpr double kCyclesInMicrosecond = 2500;

__global__ void Spin(int64_t cycles) {
  const int64_t start = clock64();
  while (clock64() - start < cycles) {
  }
}

}  // namespace

cudaError_t LaunchDelay(cudaStream_t stream, double microseconds) {
  Spin<<<1, 1, 0, stream>>>(static_cast<int64_t>(microseconds * kCyclesInMicrosecond));
  return cudaGetLastError();
}

}  // namespace tfmini::gpu

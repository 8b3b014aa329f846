#include "kernels/gpu/device/pause.h"

namespace tfmini::gpu {
namespace {

__global__ void Pause(unsigned microseconds) {
  constexpr long long kCyclesInAMicrosecond = 2000;
  const long long end = clock64() + kCyclesInAMicrosecond * microseconds;
  while (clock64() < end) {
  }
}

}  // namespace

cudaError_t LaunchPause(cudaStream_t stream, unsigned microseconds) {
  Pause<<<1, 1, 0, stream>>>(microseconds);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu

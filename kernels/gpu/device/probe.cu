#include "kernels/gpu/device/probe.h"

namespace tfmini::gpu {
namespace {

__global__ void Probe() {}

}  // namespace

cudaError_t ProbeDeviceCode() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, Probe);
}

const int* BuiltArchitectures() {
  static const int kArchitectures[] = {__CUDA_ARCH_LIST__, 0};
  return kArchitectures;
}

}  // namespace tfmini::gpu

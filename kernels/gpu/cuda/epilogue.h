#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "registry/ops/activation.h"

namespace tfmini::gpu {

// values[i] = activation(values[i] + bias[i % channels] + residual[i]), in place.
struct EpilogueLaunch {
  int element_size;  // Tells float16, float32 and float64 apart.
  void* values;
  int64_t count;
  const void* bias;  // May be null.
  int64_t channels;
  const void* residual;  // May be null.
  Activation activation;
  float alpha;
};

cudaError_t LaunchEpilogue(cudaStream_t stream, const EpilogueLaunch& launch);

}  // namespace tfmini::gpu

#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace tfmini::gpu {

// After kNone, in the order of kEpilogueActivations.
enum class EpilogueActivation : uint8_t { kNone, kRelu, kRelu6, kLeakyRelu, kElu, kSigmoid, kTanh };

// values[i] = activation(values[i] + bias[i % channels] + residual[i]), in place.
struct EpilogueLaunch {
  int element_size;  // Tells float16, float32 and float64 apart.
  void* values;
  int64_t count;
  const void* bias;  // May be null.
  int64_t channels;
  const void* residual;  // May be null.
  EpilogueActivation activation;
  float alpha;
};

cudaError_t LaunchEpilogue(cudaStream_t stream, const EpilogueLaunch& launch);

}  // namespace tfmini::gpu

#pragma once

#include "kernels/gpu/cuda/elements.h"
#include "registry/ops/attention_layout.h"

namespace tfmini::gpu {

// Each pointer is to the start of the tensor that its operand lies in. None has more than kMostElements.
struct AttentionLaunch {
  AttentionLayout layout;
  const float* query;
  const float* key;
  const float* value;
  const void* masks[AttentionLayout::kMostMasks];
  float* output;
};

// Computes in float32, and needs no memory for the scores.
cudaError_t LaunchAttention(cudaStream_t stream, const AttentionLaunch& launch);

}  // namespace tfmini::gpu

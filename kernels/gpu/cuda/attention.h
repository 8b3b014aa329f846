#pragma once

#include "kernels/gpu/cuda/elements.h"
#include "registry/ops/attention_layout.h"

namespace tfmini::gpu {

// Each pointer is to the start of the tensor that its operand lies in. None has more than kMostElements.
struct AttentionLaunch {
  AttentionLayout layout;
  const void* query;
  const void* key;
  const void* value;
  const void* masks[AttentionLayout::kMostMasks];
  Target output;
};

// Neither kernel needs memory for the scores. Masks are float32 or bool.

// For float32 tensors.
cudaError_t LaunchAttention(cudaStream_t stream, const AttentionLaunch& launch);

// On the current card, with tensors that are aligned to 16 bytes.
bool SuitsTensorCores(const AttentionLayout& layout);
// The queries, keys and values have the 16-bit `type`. The softmax and the sums are float32.
cudaError_t LaunchHalfAttention(cudaStream_t stream, Element type, const AttentionLaunch& launch);

}  // namespace tfmini::gpu

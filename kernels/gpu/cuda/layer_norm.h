#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// See registry/ops/layer_norm_spec.h. The data of the gain and the offset may be null, and y may be x.
struct LayerNormLaunch {
  uint32_t rows;
  uint32_t length;
  uint32_t period;
  bool centered;
  float epsilon;
  Source x;
  Source gain;
  Source offset;
  Target y;
};

cudaError_t LaunchLayerNorm(cudaStream_t stream, const LayerNormLaunch& launch);

}  // namespace tfmini::gpu

// Normalisations of a [rows, channels] matrix. But for LaunchLrn, the target may be the source's memory.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

cudaError_t LaunchSoftmax(cudaStream_t stream, bool logarithm, uint32_t rows, uint32_t channels, Source x, Target y);

// Each array has one value for a channel.
struct BatchNormParams {
  const float* scale;
  const float* offset;
  const float* mean;
  const float* variance;
  float epsilon;
};

// For types that are computed as float, like the rest of this file.
cudaError_t LaunchBatchNorm(cudaStream_t stream, const BatchNormParams& params, uint32_t rows, uint32_t channels,
                            Source x, Target y);

// y = (1 - factor) * previous + factor * (correction * batch). With a factor of 1, `previous` is not read.
cudaError_t LaunchRunningAverage(cudaStream_t stream, float factor, float correction, uint32_t channels,
                                 const float* previous, const float* batch, float* y);

struct LrnParams {
  uint32_t radius;  // At most kMostElements.
  float bias;
  float alpha;
  float beta;
};

cudaError_t LaunchLrn(cudaStream_t stream, const LrnParams& params, uint32_t rows, uint32_t channels, Source x,
                      Target y);

}  // namespace tfmini::gpu

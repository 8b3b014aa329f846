// The windows that keep channels apart: depthwise convolutions and poolings.
#pragma once

#include "kernels/gpu/products/window.h"

namespace tfmini::gpu {

// The filter lies as [taps, out_channels], is aligned to 16 bytes, and was written by work that has ended. A multiplier
// needs float32 tensors.
cudaError_t LaunchDepthwise(cudaStream_t stream, const Window& window, Source input, const float* filter,
                            const Finish& finish);

// Padding takes no part in a maximum or an average.
enum class Pooling : uint8_t { kMax, kAverage };
cudaError_t LaunchPooling(cudaStream_t stream, Pooling pooling, const Window& window, Source input, Target output);

}  // namespace tfmini::gpu

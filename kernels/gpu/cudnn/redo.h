// Sums again, from their own terms, the results of a cuDNN convolution that may be wrong for an infinity. Those are
// its NaNs: it fills the gaps between strides, groups and tiles with zeros, which meet infinities that are no terms.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// As a WindowGeometry has it. The filter lies as [out_channels, taps..., in_channels / groups].
struct DirectConvolution {
  struct Axis {
    int input;
    int output;
    int filter;
    int stride;
    int dilation;
    int pad;
  };

  bool transposed;    // Then it goes from the output to the input.
  bool redoes_zeros;  // Besides the NaNs.
  int in_channels;
  int out_channels;
  int groups;
  Axis axes[3];
};

cudaError_t LaunchRedo(cudaStream_t stream, const DirectConvolution& convolution, Source values, Source filter,
                       uint32_t count, Target result);

}  // namespace tfmini::gpu

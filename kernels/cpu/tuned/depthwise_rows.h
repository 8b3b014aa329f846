// The innermost loops of a depthwise convolution.
#pragma once

#include <cstdint>

#include "registry/ops/activation.h"

namespace tfmini::tuned {

// One row of outputs. Tap j of line i of output x reads pixels[i * line_length + x * stride + j].
struct DepthwiseTask {
  const float* const* pixels;
  int64_t lines;
  int64_t line_length;
  int64_t channels;  // At least one vector.
  const float* filter;
  int64_t filter_stride;  // From tap to tap.
  const float* bias;      // May be null.
  Activation activation;  // Only a clamp is applied.
  float* output;
  int64_t output_stride;
  int64_t width;
};

// It takes `block` outputs at a time, so the lines must reach the end of a whole block.
struct DepthwiseKernel {
  void (*run)(const DepthwiseTask& task);
  int64_t taps;  // In a line.
  int64_t stride;
  int64_t block;
};

// For rows of `width`. Where there is none for this many taps and this stride, it gives one that has 1 of each.
DepthwiseKernel DepthwiseKernelFor(int64_t taps, int64_t stride, int64_t width);

}  // namespace tfmini::tuned

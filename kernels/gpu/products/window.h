// What the launches of convolutions, matmuls and poolings are told. Tensors are float32 and channels-last.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "registry/ops/activation.h"

namespace tfmini::gpu {

// Tap k of output position o reads input position o * stride - pad + k * dilation.
struct Slide {
  int input = 1;
  int output = 1;
  int filter = 1;
  int stride = 1;
  int dilation = 1;
  int pad = 0;
};

// No tensor is empty, and sizes and positions stay below kMostWindowElements. A matmul is a batch of single pixels.
struct Window {
  int batch;
  int in_channels;
  int out_channels;
  Slide y;
  Slide x;

  int rows() const { return batch * y.output * x.output; }
  int depth() const { return y.filter * x.filter * in_channels; }
};
inline constexpr int64_t kMostWindowElements = int64_t{1} << 30;

// output = activation(sums + bias + residual).
struct Finish {
  float* output;
  const float* bias = nullptr;      // For each channel. May be null.
  const float* residual = nullptr;  // Of the output's shape. May be null.
  Activation activation = Activation::kNone;
  float alpha = 0;
};

}  // namespace tfmini::gpu

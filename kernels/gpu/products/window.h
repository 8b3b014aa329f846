// What the launches of convolutions, matmuls and poolings are told. Tensors are channels-last, and float32 or
// 16-bit floats. With one of the latter, each is aligned to 16 bytes; and that one has channels in multiples of 8.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/gpu/cuda/elements.h"
#include "registry/ops/activation.h"

namespace tfmini::gpu {

constexpr int PiecesOf(int count, int piece) { return (count + piece - 1) / piece; }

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
  Target output;
  const float* bias = nullptr;  // For each channel. May be null.
  Source residual = {};         // Of the output's shape. Its data may be null.
  Activation activation = Activation::kNone;
  float alpha = 0;
};

}  // namespace tfmini::gpu

// A program of element-wise float32 ops that one kernel interprets. Its tensors may be stored as 16-bit floats.
#pragma once

#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/divisor.h"
#include "kernels/gpu/cuda/unary.h"
#include "registry/ops/chain_limits.h"

namespace tfmini::gpu {

// Registers hold the inputs, and then the steps' results. The result may be the memory of an input of its size.
struct ChainLaunch {
  static constexpr int kMostAxes = 6;
  static constexpr int8_t kConstant = -1;

  // Axes come innermost first.
  struct Input {
    Source values;
    int rank;
    Divisor dims[kMostAxes];
    uint32_t strides[kMostAxes];  // The first is 0 or 1.
  };

  // The ops are among the common ones. A unary one takes `b` as its alpha.
  struct Step {
    bool is_unary;
    UnaryOp unary;
    BinaryOp binary;
    int8_t a;
    int8_t b;
    int8_t result;
    float constant_a;
    float constant_b;
  };

  uint32_t count;
  int input_count;
  int step_count;
  int register_count;
  Target result;
  Input inputs[kMostChainInputs];
  Step steps[kMostChainOps];
};

cudaError_t LaunchChain(cudaStream_t stream, const ChainLaunch& launch);

}  // namespace tfmini::gpu

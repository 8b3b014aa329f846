// The activations that kernels apply as they store a result. CUDA sources may include this.
#pragma once

#include <cstdint>

namespace tfmini {

enum class Activation : uint8_t {
  kNone,
  kRelu,
  kRelu6,
  kLeakyRelu,
  kElu,
  kSigmoid,
  kTanh,
  kGeluTanh,   // x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3)))
  kGeluErf,    // x / 2 * (1 + erf(x / sqrt(2)))
  kSwish,      // x * sigmoid(x)
  kHardSwish,  // x * relu6(x + 3) / 6
};

}  // namespace tfmini

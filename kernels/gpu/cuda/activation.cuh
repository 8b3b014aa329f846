#pragma once

#include "registry/ops/activation.h"

namespace tfmini::gpu {

// For float and double. `alpha` is the slope of kLeakyRelu. The comparisons are such that a NaN passes through.
template <class T>
__device__ __forceinline__ T Activate(T x, Activation activation, T alpha) {
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      return x < 0 ? T{0} : x;
    case Activation::kRelu6:
      return x < 0 ? T{0} : x > 6 ? T{6} : x;
    case Activation::kLeakyRelu:
      return x > 0 ? x : x * alpha;
    case Activation::kElu:
      return x < 0 ? expm1(x) : x;
    case Activation::kSigmoid:
      return 1 / (1 + exp(-x));
    case Activation::kTanh:
      return tanh(x);
    case Activation::kGeluTanh:  // x * sigmoid(2 u) is x / 2 * (1 + tanh(u)).
      return x / (1 + exp(-x * (T(1.5957691216057308) + T(0.07135481627260025) * x * x)));
    case Activation::kGeluErf:
      return T(0.5) * x * (1 + erf(x * T(0.7071067811865476)));
    case Activation::kSwish:
      return x / (1 + exp(-x));
    case Activation::kHardSwish:
      return x * (x < -3 ? T{0} : x > 3 ? T{6} : x + 3) * T(1.0 / 6);
  }
  return x;
}

// What swish or a GELU multiplies x by, for a result that is rounded to 16 bits. The product is within 3e-5.
template <Activation kActivation>
__device__ float GateOf(float x) {
  const auto sigmoid = [](float exponent) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
    return __fdividef(1, 1 + exponent);
  };
  if (kActivation == Activation::kGeluTanh) return sigmoid(x * (-2.3022082F - 0.10294324F * x * x));
  if (kActivation != Activation::kGeluErf) return sigmoid(x * -1.44269504F);
  // A minimax fit to the logit of the normal distribution, which is held where it would turn.
  const float square = fminf(x * x, 36);
  return sigmoid(x * (-2.30112133F + square * (-0.106775734F + square * 1.0142646e-3F)));
}

}  // namespace tfmini::gpu

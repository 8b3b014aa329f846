// The unary and binary ops up to kLastCommon, on one element.
#pragma once

#include "kernels/gpu/cuda/activation.cuh"
#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/unary.h"

namespace tfmini::gpu {

constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluScaleTimesAlpha = 1.7580993408473768;

// clang-format off
template <class T>
__device__ T Common(UnaryOp op, T alpha, T x) {
  switch (op) {
    case UnaryOp::kRelu: return Larger(x, T(0));
    case UnaryOp::kRelu6: return Smaller(Larger(x, T(0)), T(6));
    case UnaryOp::kLeakyRelu: return x > 0 ? x : x * alpha;
    case UnaryOp::kSigmoid: {
      const T e = exp(-fabs(x));
      return (x < 0 ? e : 1) / (1 + e);
    }
    case UnaryOp::kTanh: return tanh(x);
    case UnaryOp::kErf: return erf(x);
    case UnaryOp::kExp: return exp(x);
    case UnaryOp::kSqrt: return sqrt(x);
    case UnaryOp::kRsqrt: return 1 / sqrt(x);
    case UnaryOp::kSquare: return x * x;
    case UnaryOp::kNeg: return -x;
    case UnaryOp::kElu: return x < 0 ? expm1(x) : x;
    case UnaryOp::kSelu: return x < 0 ? T(kSeluScaleTimesAlpha) * expm1(x) : T(kSeluScale) * x;
    case UnaryOp::kSoftplus: return Larger(x, T(0)) + log1p(exp(-fabs(x)));
    case UnaryOp::kErfc: return erfc(x);
    case UnaryOp::kLog: return log(x);
    case UnaryOp::kLog1p: return log1p(x);
    case UnaryOp::kReciprocal: return 1 / x;
    case UnaryOp::kFloor: return floor(x);
    case UnaryOp::kGeluTanh: return Activate(x, Activation::kGeluTanh, alpha);
    case UnaryOp::kGeluErf: return Activate(x, Activation::kGeluErf, alpha);
    case UnaryOp::kSwish: return Activate(x, Activation::kSwish, alpha);
    case UnaryOp::kHardSwish: return Activate(x, Activation::kHardSwish, alpha);
    default: return fabs(x);
  }
}

template <class T>
__device__ T Common(BinaryOp op, T a, T b) {
  switch (op) {
    case BinaryOp::kAdd: return Plus(a, b);
    case BinaryOp::kSub: return Minus(a, b);
    case BinaryOp::kMul: return Times(a, b);
    case BinaryOp::kMinimum: return Smaller(a, b);
    case BinaryOp::kMaximum: return Larger(a, b);
    case BinaryOp::kSquaredDifference: return Times(Minus(a, b), Minus(a, b));
    default: return a / b;
  }
}
// clang-format on

}  // namespace tfmini::gpu

// The unary and binary ops that can be part of a chain, on one element.
#pragma once

#include "kernels/gpu/cuda/activation.cuh"
#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/unary.h"

namespace tfmini::gpu {

constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluScaleTimesAlpha = 1.7580993408473768;

template <class T>
__device__ T Sigmoid(T x) {
  const T e = exp(-fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

// clang-format off
#define TFMINI_FORMULA_CASE(name, op, types, formula) case UnaryOp::name: return formula;

template <class T>
__device__ T Common(UnaryOp op, T alpha, T x) {
  switch (op) {
    TFMINI_CHAINED_FUNCTIONS(TFMINI_FORMULA_CASE)
    default: return x;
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

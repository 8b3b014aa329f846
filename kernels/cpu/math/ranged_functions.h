// Elementary functions on SIMD, by Highway's library. That covers a range of arguments, and <cmath> takes the others.
#pragma once

#include "kernels/cpu/math/rows.h"
#include "tfmini/tensor.h"

namespace tfmini {

enum class RangedFunction : uint8_t {
  kNone,
  kAcos,
  kAcosh,
  kAsin,
  kAsinh,
  kAtan,
  kAtanh,
  kCos,
  kCosh,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSigmoid,
  kSin,
  kSinh,
  kTan,
  kTanh
};
enum class RangedOperator : uint8_t { kNone, kAtan2, kPow };

// These are within a few ulp. They give null but for float32 and float64, for float64's Pow, and without AVX2.
UnaryRow RangedRow(RangedFunction function, DType dtype);
BinaryRow RangedRow(RangedOperator op, DType dtype);

}  // namespace tfmini

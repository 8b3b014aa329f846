// Loops over runs of elements. Only these know the element type, so the code that walks shapes is compiled once.
#pragma once

#include <cstdint>

// Precedes a loop whose output is either one of its inputs or apart from all of them.
#if defined(__GNUC__) && !defined(__clang__)
#define TFMINI_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#else
#define TFMINI_INDEPENDENT_ITERATIONS
#endif

namespace tfmini {

using UnaryRow = void (*)(const void* x, void* y, int64_t n);
using BinaryRow = void (*)(const void* a, const void* b, void* y, int64_t n);

struct BinaryRows {
  BinaryRow vectors = nullptr;
  BinaryRow scalar_a = nullptr;  // Reads a[0] only. Optional, like scalar_b.
  BinaryRow scalar_b = nullptr;
  int cost = 1;  // Roughly the cycles that an element takes.
};

// Each reduction covers at least one element.
struct ReductionRows {
  // y[i] is the reduction of row i of a dense [rows, n] matrix.
  void (*rows)(const void* x, void* y, int64_t rows, int64_t n) = nullptr;
  // y[j] is the reduction of column j of a [rows, n] matrix whose rows lie `stride` elements apart.
  void (*columns)(const void* x, void* y, int64_t rows, int64_t n, int64_t stride) = nullptr;
};

// The float32 loops that are written in Highway.
enum class SimdFunction : uint8_t {
  kNone,
  kAbs,
  kCeil,
  kElu,
  kErf,
  kErfc,
  kExp,
  kFloor,
  kLog,
  kLog1p,
  kNeg,
  kReciprocal,
  kRelu,
  kRelu6,
  kRound,
  kRsqrt,
  kSelu,
  kSigmoid,
  kSign,
  kSoftplus,
  kSoftsign,
  kSqrt,
  kTanh,
  kGeluTanh,
  kGeluErf,
  kSwish,
  kHardSwish,
};
enum class SimdOperator : uint8_t { kNone, kAdd, kSub, kMul, kDiv, kMin, kMax, kSquaredDifference, kLeakyRelu };

UnaryRow SimdRow(SimdFunction function);
BinaryRows SimdRows(SimdOperator op);
// For kAdd, kMin and kMax.
ReductionRows SimdReduction(SimdOperator op);

inline constexpr double kSeluScale = 1.0507009873554804934;
inline constexpr double kSeluScaleTimesAlpha = 1.7580993408473768599;

}  // namespace tfmini

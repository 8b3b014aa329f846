// Functions of two or three operands that broadcast. The target may be the memory of one that has its size and type.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// clang-format off
enum class BinaryOp : uint8_t {
  // These have a vectorised float32 kernel.
  kAdd, kSub, kMul, kMinimum, kMaximum, kSquaredDifference, kDiv,
  kLastCommon = kDiv,
  kFloorDiv, kTruncateDiv, kFloorMod, kTruncateMod, kPow,
  kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual,
  kDivNoNan, kMulNoNan, kXdivy, kXlogy, kXlog1py, kAtan2,
  kAnd, kOr, kXor,
};
// clang-format on

// The axes of the result, innermost first, and each operand's strides along them.
struct BroadcastLayout {
  static constexpr int kMostAxes = 8;
  static constexpr int kMostOperands = 3;

  uint32_t count;
  int rank;  // At least 1.
  uint32_t dims[kMostAxes];
  uint32_t strides[kMostOperands][kMostAxes];  // The first is 0 or 1.
};

// Both operands are computed in one type. For integers, a divisor of 0 and a negative exponent are reported with both.
cudaError_t LaunchBinary(cudaStream_t stream, BinaryOp op, const BroadcastLayout& layout, Source a, Source b, Target y,
                         FaultSink faults = {});

// Elements have at most 8 bytes.
cudaError_t LaunchSelect(cudaStream_t stream, size_t element_size, const BroadcastLayout& layout, const void* condition,
                         const void* a, const void* b, void* y);

}  // namespace tfmini::gpu

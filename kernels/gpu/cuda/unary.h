// Functions of one element. The target may be the source's memory if their types are the same.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// clang-format off
enum class UnaryOp : uint8_t {
  // Those that networks apply to whole activations have a vectorised float32 kernel.
  kRelu, kRelu6, kLeakyRelu, kSigmoid, kTanh, kErf, kExp, kSqrt, kRsqrt, kSquare, kNeg, kElu, kSelu, kSoftplus, kErfc,
  kLog, kLog1p, kReciprocal, kFloor, kGeluTanh, kGeluErf, kSwish, kHardSwish, kAbs,
  kLastCommon = kAbs,
  kSoftsign, kExpm1, kSign, kCeil, kRound,
  kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kAsinh, kAcosh, kAtanh, kIsNan, kIsInf, kIsFinite,
  kLogicalNot, kInvert, kOne,
};
// clang-format on

// `alpha` is the slope of kLeakyRelu.
cudaError_t LaunchUnary(cudaStream_t stream, UnaryOp op, float alpha, uint32_t count, Source x, Target y);

// By the rules of CastElements.
cudaError_t LaunchCast(cudaStream_t stream, uint32_t count, Source x, Target y);

}  // namespace tfmini::gpu

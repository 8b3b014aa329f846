// Element-wise functions of complex numbers, whose parts are float32 or float64.
#pragma once

#include "kernels/gpu/cuda/binary.h"

namespace tfmini::gpu {

// The result of the first four is real.
enum class ComplexUnaryOp : uint8_t { kReal, kImag, kAbs, kAngle, kConj, kNeg };
// The operands of the first are real.
enum class ComplexBinaryOp : uint8_t { kJoin, kAdd, kSub, kMul };

cudaError_t LaunchComplexUnary(cudaStream_t stream, ComplexUnaryOp op, Element part, uint32_t count, const void* x,
                               void* y);
cudaError_t LaunchComplexBinary(cudaStream_t stream, ComplexBinaryOp op, Element part, const BroadcastLayout& layout,
                                const void* a, const void* b, void* y);

}  // namespace tfmini::gpu

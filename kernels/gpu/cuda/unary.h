// Functions of one element. The target may be the source's memory if their types are the same.
#pragma once

#include "kernels/gpu/cuda/elements.h"
#include "kernels/gpu/cuda/unary_formulas.h"

namespace tfmini::gpu {

// clang-format off
#define TFMINI_ENUMERATOR(name, op, types, formula) name,
enum class UnaryOp : uint8_t {
  TFMINI_CHAINED_FUNCTIONS(TFMINI_ENUMERATOR)
  kLogicalNot,  // The first that cannot be part of a chain.
  kInvert,
  TFMINI_OTHER_FUNCTIONS(TFMINI_ENUMERATOR)
};
#undef TFMINI_ENUMERATOR
// clang-format on

constexpr bool IsChained(UnaryOp op) { return op < UnaryOp::kLogicalNot; }

// `alpha` is the slope of kLeakyRelu.
cudaError_t LaunchUnary(cudaStream_t stream, UnaryOp op, float alpha, uint32_t count, Source x, Target y);

// By the rules of CastElements.
cudaError_t LaunchCast(cudaStream_t stream, uint32_t count, Source x, Target y);

}  // namespace tfmini::gpu

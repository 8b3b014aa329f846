// For loops that keep their sums in registers. It is included once for each Highway target.
#if defined(TFMINI_KERNELS_CPU_TUNED_REGISTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TFMINI_KERNELS_CPU_TUNED_REGISTERS_INL_H
#undef TFMINI_KERNELS_CPU_TUNED_REGISTERS_INL_H
#else
#define TFMINI_KERNELS_CPU_TUNED_REGISTERS_INL_H
#endif

#include "kernels/cpu/math/functions-inl.h"
#include "registry/ops/activation.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

// sum += a * b, in the register that holds the sum. Left to itself, GCC moves sums about until it has to spill.
HWY_INLINE void AddProduct(Floats& sum, Floats a, Floats b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

// Takes the line from any other core that has it. Processors without the instruction ignore it.
HWY_INLINE void PrefetchToWrite(const float* address) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("prefetchw %0" : : "m"(*address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// Relu and Relu6, which are cheap enough to apply before a store.
HWY_INLINE bool IsClamp(Activation activation) {
  return activation == Activation::kRelu || activation == Activation::kRelu6;
}

// With these bounds, Clamped leaves its argument alone for any other activation.
HWY_INLINE Floats LowerBound(Activation activation) { return Splat(IsClamp(activation) ? 0 : -kInfinity); }
HWY_INLINE Floats UpperBound(Activation activation) { return Splat(activation == Activation::kRelu6 ? 6 : kInfinity); }

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// A loop over registers must leave no trace, or they are spilled.
#ifndef TFMINI_UNROLLED
#define TFMINI_UNROLLED _Pragma("GCC unroll 32")
#endif

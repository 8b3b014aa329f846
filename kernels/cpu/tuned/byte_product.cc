#include "kernels/cpu/tuned/byte_product.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/byte_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/gemm_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
namespace {

using Words = Panel<uint32_t>::Vector;

struct AddPairs {
  HWY_INLINE void operator()(Words& sum, Words a, Words b) const {
    Words products;
    asm volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
  }
};

struct AddQuads {
  HWY_INLINE void operator()(Words& sum, Words a, Words b) const {
#if HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#endif
  }
};

template <class Step>
void Add(int64_t m, int64_t width, int64_t depth, const uint32_t* a, int64_t a_stride, const uint32_t* b, uint32_t* c,
         int64_t c_stride) {
  AddPanel<Step, 6, uint32_t>(m, width, depth, {a, a_stride}, b, c, c_stride);
}

bool HasVnni() {
  unsigned registers[4] = {};
  const bool is_wide = HWY_TARGET != HWY_AVX2;
  __get_cpuid_count(7, is_wide ? 0 : 1, registers, registers + 1, registers + 2, registers + 3);
  return ((is_wide ? registers[2] >> 11 : registers[0] >> 4) & 1) != 0;
}

}  // namespace

const tuned::ByteKernel* ChooseByteKernel() {
  constexpr int64_t kWidth = Panel<uint32_t>::kWidth;
  static const tuned::ByteKernel kernel = HasVnni() ? tuned::ByteKernel{"int8 on VNNI", 4, kWidth, Add<AddQuads>}
                                                    : tuned::ByteKernel{"int8 as int16", 2, kWidth, Add<AddPairs>};
  return &kernel;
}
#elif HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
namespace {

using Words = Panel<uint32_t>::Vector;

struct AddPairs {
  HWY_INLINE void operator()(Words& sum, Words a, Words b) const {
    const auto x = reinterpret_cast<int16x8_t>(a);
    const auto y = reinterpret_cast<int16x8_t>(b);
    sum += reinterpret_cast<Words>(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
  }
};

void Add(int64_t m, int64_t width, int64_t depth, const uint32_t* a, int64_t a_stride, const uint32_t* b, uint32_t* c,
         int64_t c_stride) {
  AddPanel<AddPairs, 6, uint32_t>(m, width, depth, {a, a_stride}, b, c, c_stride);
}

}  // namespace

const tuned::ByteKernel* ChooseByteKernel() {
  static const tuned::ByteKernel kernel = {"int8 as int16", 2, Panel<uint32_t>::kWidth, Add};
  return &kernel;
}
#else
const tuned::ByteKernel* ChooseByteKernel() { return nullptr; }
#endif

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(ChooseByteKernel);

const tuned::ByteKernel* tuned::ByteKernelOfProcessor() { return HWY_DYNAMIC_DISPATCH(ChooseByteKernel)(); }

}  // namespace tfmini
#endif

// What the Highway sources share. It is included once for each target, after hwy/highway.h.
#if defined(TFMINI_KERNELS_CPU_MATH_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TFMINI_KERNELS_CPU_MATH_SIMD_INL_H
#undef TFMINI_KERNELS_CPU_MATH_SIMD_INL_H
#else
#define TFMINI_KERNELS_CPU_MATH_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag kFloats;
constexpr int64_t kMaxLanes = hn::MaxLanes(kFloats);

HWY_INLINE int64_t LaneCount() { return static_cast<int64_t>(hn::Lanes(kFloats)); }
HWY_INLINE Floats Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats LoadAll(const float* x) { return hn::LoadU(kFloats, x); }
HWY_INLINE void StoreAll(Floats v, float* y) { hn::StoreU(v, kFloats, y); }

// These touch the first n lanes only. The other lanes load as zeros.
HWY_INLINE Floats LoadFirst(const float* x, int64_t n) {
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kMaxLanes] = {};
  for (int64_t i = 0; i < kMaxLanes; ++i) {
    if (i < n) lanes[i] = x[i];
  }
  return LoadAll(lanes);
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, n), kFloats, x);
#endif
}

HWY_INLINE void StoreFirst(Floats v, float* y, int64_t n) {
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kMaxLanes];
  StoreAll(v, lanes);
  for (int64_t i = 0; i < kMaxLanes; ++i) {
    if (i < n) y[i] = lanes[i];
  }
#else
  hn::BlendedStore(v, hn::FirstN(kFloats, n), kFloats, y);
#endif
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

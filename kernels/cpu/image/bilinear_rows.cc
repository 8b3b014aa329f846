#include "kernels/cpu/image/bilinear_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/image/bilinear_rows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

template <class D, class T>
HWY_INLINE auto LoadAsFloats(D d, const T* x) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(d, x);
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(hn::Rebind<T, D>(), x)));
  }
}

// A pixel takes whole vectors, whose spare lanes the next pixel overwrites, until they would pass the end of a row.
template <class D, class T>
void BlendColumnsIn(D d, const T* source, int64_t source_size, std::span<const Neighbors> columns, int64_t channels,
                    float* target) {
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(D()));
  const int64_t reach = (channels + kLanes - 1) / kLanes * kLanes;
  const float* const end = target + std::ssize(columns) * channels;
  for (const auto [lower, upper, fraction] : columns) {
    if (channels > 1 && upper + reach <= source_size && reach <= end - target) {
      for (int64_t c = 0; c < channels; c += kLanes) {
        const auto low = LoadAsFloats(d, source + lower + c);
        hn::StoreU(hn::Add(low, hn::Mul(hn::Sub(LoadAsFloats(d, source + upper + c), low), hn::Set(d, fraction))), d,
                   target + c);
      }
    } else {
      for (int64_t c = 0; c < channels; ++c) target[c] = Lerp<float>(source[lower + c], source[upper + c], fraction);
    }
    target += channels;
  }
}

}  // namespace

void BlendColumns(DType dtype, const void* source, int64_t source_size, std::span<const Neighbors> columns,
                  int64_t channels, float* target) {
  const auto blend = [&](auto* row) HWY_ATTR {
    if (channels <= 4) return BlendColumnsIn(hn::CappedTag<float, 4>(), row, source_size, columns, channels, target);
    BlendColumnsIn(hn::CappedTag<float, 8>(), row, source_size, columns, channels, target);
  };
  dtype == DType::kUInt8 ? blend(static_cast<const uint8_t*>(source)) : blend(static_cast<const float*>(source));
}

void BlendRows(const float* top, const float* bottom, float fraction, int64_t size, float* HWY_RESTRICT target) {
  for (int64_t i = 0; i < size; ++i) target[i] = top[i] + (bottom[i] - top[i]) * fraction;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(BlendColumns);
HWY_EXPORT(BlendRows);

void BlendColumns(DType dtype, const void* source, int64_t source_size, std::span<const Neighbors> columns,
                  int64_t channels, float* target) {
  HWY_DYNAMIC_DISPATCH(BlendColumns)(dtype, source, source_size, columns, channels, target);
}

void BlendRows(const float* top, const float* bottom, float fraction, int64_t size, float* target) {
  HWY_DYNAMIC_DISPATCH(BlendRows)(top, bottom, fraction, size, target);
}

}  // namespace tfmini
#endif

#include "kernels/cpu/fused/attention_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused/attention_rows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

void Exponentiate(const ScoreRows& scores, float* peaks, float* sums) {
  const int64_t whole = (scores.keys + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
  const int64_t last = whole - kMaxLanes;
  const auto exists = hn::FirstN(kFloats, scores.keys - last);
  for (int64_t row = 0; row < scores.rows; ++row) {
    float* const x = scores.data + row * scores.stride;
    Floats even = hn::IfThenElse(exists, LoadAll(x + last), Splat(-kInfinity));
    Floats odd = even;
    StoreAll(even, x + last);
    for (int64_t i = 0; i < last; i += 2 * kMaxLanes) {
      even = hn::Max(even, LoadAll(x + i));
      odd = hn::Max(odd, LoadAll(x + i + kMaxLanes));
    }
    peaks[row] = hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(even, odd)));
  }
  for (int64_t row = 0; row < scores.rows; ++row) {
    float* const x = scores.data + row * scores.stride;
    const Floats peak = Splat(peaks[row]);
    Floats sum = Splat(0);
    for (int64_t i = 0; i < whole; i += kMaxLanes) {
      Floats scale;
      const Floats p = QuickExp(hn::Sub(LoadAll(x + i), peak), scale);
      const Floats weight = hn::Mul(p, scale);
      StoreAll(weight, x + i);
      sum = hn::Add(sum, weight);
    }
    sums[row] = hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
}

void SelectScores(const ScoreRows& scores, const bool* flags, int64_t row_step, bool kept, float otherwise) {
  const hn::Rebind<uint8_t, FloatTag> bytes;
  const Ints wanted = hn::Set(kInts, kept ? 1 : 0);
  const int64_t keys = scores.keys;
  for (int64_t row = 0; row < scores.rows; ++row) {
    float* const x = scores.data + row * scores.stride;
    const auto* const own = reinterpret_cast<const uint8_t*>(flags + row * row_step);
    int64_t i = 0;
    for (; i + kMaxLanes <= keys; i += kMaxLanes) {
      const auto stays = hn::RebindMask(kFloats, hn::Eq(hn::PromoteTo(kInts, hn::LoadU(bytes, own + i)), wanted));
      StoreAll(hn::IfThenElse(stays, LoadAll(x + i), Splat(otherwise)), x + i);
    }
    for (; i < keys; ++i) x[i] = (own[i] != 0) == kept ? x[i] : otherwise;
  }
}

float Greatest(const float* values, int64_t rows, int64_t row_step, int64_t count, bool by_magnitude) {
  Floats greatest = Splat(-kInfinity);
  auto has_nan = hn::IsNaN(greatest);
  for (int64_t row = 0; row < rows; ++row) {
    const float* const x = values + row * row_step;
    for (int64_t i = 0; i < count; i += kMaxLanes) {
      const Floats value = count >= kMaxLanes
                               ? LoadAll(x + HWY_MIN(i, count - kMaxLanes))
                               : hn::IfThenElse(hn::FirstN(kFloats, count), LoadFirst(x, count), Splat(x[0]));
      has_nan = hn::Or(has_nan, hn::IsNaN(value));
      greatest = hn::Max(greatest, by_magnitude ? hn::Abs(value) : value);
    }
  }
  return hn::AllFalse(kFloats, has_nan) ? hn::GetLane(hn::MaxOfLanes(kFloats, greatest))
                                        : std::numeric_limits<float>::quiet_NaN();
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(Exponentiate);
HWY_EXPORT(SelectScores);
HWY_EXPORT(Greatest);

void Exponentiate(const ScoreRows& scores, float* peaks, float* sums) {
  HWY_DYNAMIC_DISPATCH(Exponentiate)(scores, peaks, sums);
}

void SelectScores(const ScoreRows& scores, const bool* flags, int64_t row_step, bool kept, float otherwise) {
  HWY_DYNAMIC_DISPATCH(SelectScores)(scores, flags, row_step, kept, otherwise);
}

float Greatest(const float* values, int64_t rows, int64_t row_step, int64_t count, bool by_magnitude) {
  return HWY_DYNAMIC_DISPATCH(Greatest)(values, rows, row_step, count, by_magnitude);
}

}  // namespace tfmini
#endif

#include "kernels/cpu/math/vector_updates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/vector_updates.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kDoubles;
constexpr int64_t kDoubleLanes = hn::MaxLanes(kDoubles);

double Dot(const double* x, const double* y, int64_t n) {
  auto even = hn::Zero(kDoubles);
  auto odd = even;
  int64_t i = 0;
  for (; i + 2 * kDoubleLanes <= n; i += 2 * kDoubleLanes) {
    even = hn::MulAdd(hn::LoadU(kDoubles, x + i), hn::LoadU(kDoubles, y + i), even);
    odd = hn::MulAdd(hn::LoadU(kDoubles, x + i + kDoubleLanes), hn::LoadU(kDoubles, y + i + kDoubleLanes), odd);
  }
  double rest = 0;
  for (; i < n; ++i) rest += x[i] * y[i];
  return hn::GetLane(hn::SumOfLanes(kDoubles, hn::Add(even, odd))) + rest;
}

// The compiler vectorises these.
void AddMultiple(double factor, const double* HWY_RESTRICT x, double* HWY_RESTRICT y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] += factor * x[i];
}

void AddFloatMultiple(float factor, const float* HWY_RESTRICT x, float* HWY_RESTRICT y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] += factor * x[i];
}

void Rotate(double cosine, double sine, double* HWY_RESTRICT x, double* HWY_RESTRICT y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const double first = x[i];
    x[i] = cosine * first + sine * y[i];
    y[i] = cosine * y[i] - sine * first;
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(Dot);
HWY_EXPORT(AddMultiple);
HWY_EXPORT(AddFloatMultiple);
HWY_EXPORT(Rotate);

double Dot(const double* x, const double* y, int64_t n) { return HWY_DYNAMIC_DISPATCH(Dot)(x, y, n); }

void AddMultiple(double factor, const double* x, double* y, int64_t n) {
  HWY_DYNAMIC_DISPATCH(AddMultiple)(factor, x, y, n);
}

void AddMultiple(float factor, const float* x, float* y, int64_t n) {
  HWY_DYNAMIC_DISPATCH(AddFloatMultiple)(factor, x, y, n);
}

void Rotate(double cosine, double sine, double* x, double* y, int64_t n) {
  HWY_DYNAMIC_DISPATCH(Rotate)(cosine, sine, x, y, n);
}

}  // namespace tfmini
#endif

#include "kernels/cpu/math/ranged_functions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/ranged_functions.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This one must come after the two above.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using enum RangedFunction;

// The magnitudes that the vector forms take: squares of them neither overflow nor underflow.
constexpr double kLeast = 1e-18;
constexpr double kMost = 1e18;

template <RangedFunction kFunction, class D, class V = hn::Vec<D>>
HWY_INLINE V OfVector(D d, V x) {
  const V one = hn::Set(d, 1);
  if constexpr (kFunction == kAcos) return hn::Acos(d, x);
  if constexpr (kFunction == kAcosh) return hn::Acosh(d, x);
  if constexpr (kFunction == kAsin) return hn::Asin(d, x);
  if constexpr (kFunction == kAsinh) return hn::Asinh(d, x);
  if constexpr (kFunction == kAtan) return hn::Atan(d, x);
  if constexpr (kFunction == kAtanh) return hn::Atanh(d, x);
  if constexpr (kFunction == kCos) return hn::Cos(d, x);
  if constexpr (kFunction == kExp) return hn::Exp(d, x);
  if constexpr (kFunction == kExpm1) return hn::Expm1(d, x);
  if constexpr (kFunction == kLog) return hn::Log(d, x);
  if constexpr (kFunction == kLog1p) return hn::Log1p(d, x);
  if constexpr (kFunction == kSigmoid) return hn::Div(one, hn::Add(one, hn::Exp(d, hn::Neg(x))));
  if constexpr (kFunction == kSin) return hn::Sin(d, x);
  if constexpr (kFunction == kSinh) return hn::Sinh(d, x);
  if constexpr (kFunction == kTan) return hn::Div(hn::Sin(d, x), hn::Cos(d, x));
  if constexpr (kFunction == kTanh) return hn::Tanh(d, x);
  if constexpr (kFunction == kCosh) {
    const V grown = hn::Exp(d, x);
    return hn::Mul(hn::Add(grown, hn::Div(one, grown)), hn::Set(d, 0.5));
  }
}

struct Range {
  RangedFunction function;
  double low;  // Neither end belongs to it.
  double high;
  double (*exact)(double);
};

constexpr double kTurns = 30000;
constexpr Range kRanges[] = {
    {kAcos, -1, 1, std::acos},
    {kAcosh, 1, kMost, std::acosh},
    {kAsin, -1, 1, std::asin},
    {kAsinh, -kMost, kMost, std::asinh},
    {kAtan, -kMost, kMost, std::atan},
    {kAtanh, -1, 1, std::atanh},
    {kCos, -kTurns, kTurns, std::cos},
    {kCosh, -80, 80, std::cosh},
    {kExp, -80, 80, std::exp},
    {kExpm1, -80, 80, std::expm1},
    {kLog, kLeast, kMost, std::log},
    {kLog1p, -1, kMost, std::log1p},
    {kSigmoid, -80, 80, [](double x) { return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x)); }},
    {kSin, -kTurns, kTurns, std::sin},
    {kSinh, -80, 80, std::sinh},
    {kTan, -kTurns, kTurns, std::tan},
    {kTanh, -40, 40, std::tanh}};

// y[i] = vector(a, b) where that sets its mask, and else exact(a[i], b[i]).
template <class D, class T, class Vector, class Exact>
HWY_INLINE void Zip(D d, const T* a, const T* b, T* y, int64_t n, Vector vector, Exact exact) {
  constexpr int64_t kLanes = hn::MaxLanes(D());
  for (int64_t i = 0; i < n; i += kLanes) {
    const int64_t count = HWY_MIN(kLanes, n - i);
    T lanes[4][kLanes];
    const auto load = [&](const T* x, T* copy) HWY_ATTR {
      if (count == kLanes) return hn::LoadU(d, x + i);
      std::fill(std::copy_n(x + i, count, copy), copy + kLanes, x[i]);
      return hn::LoadU(d, copy);
    };
    auto is_good = hn::FirstN(d, 0);
    const auto result = vector(load(a, lanes[0]), load(b, lanes[1]), is_good);
    if (count == kLanes && hn::AllTrue(d, is_good)) {
      hn::StoreU(result, d, y + i);
      continue;
    }
    hn::StoreU(result, d, lanes[2]);
    hn::StoreU(hn::IfThenElseZero(is_good, hn::Set(d, 1)), d, lanes[3]);
    for (int64_t j = 0; j < count; ++j)
      y[i + j] = lanes[3][j] != 0 ? lanes[2][j] : static_cast<T>(exact(a[i + j], b[i + j]));
  }
}

template <class D, class V>
HWY_INLINE auto IsBetween(D d, V x, double low, double high) {
  return hn::And(hn::Gt(x, hn::Set(d, low)), hn::Lt(x, hn::Set(d, high)));
}

template <size_t kIndex, class T>
void Map(const void* input, void* output, int64_t n) {
  constexpr RangedFunction kFunction = kRanges[kIndex].function;
  constexpr bool kKeepsZero =
      kFunction != kAcos && kFunction != kCos && kFunction != kCosh && kFunction != kExp && kFunction != kSigmoid;
  const hn::ScalableTag<T> d;
  const auto* const x = static_cast<const T*>(input);
  const auto vector = [d](auto value, auto /*same*/, auto& is_good) HWY_ATTR {
    is_good = IsBetween(d, value, kRanges[kIndex].low, kRanges[kIndex].high);
    const auto y = OfVector<kFunction>(d, hn::IfThenElse(is_good, value, hn::Set(d, kFunction == kAcosh ? 2 : 0.5)));
    // Those that are 0 at 0 have a slope of 1 there.
    return kKeepsZero ? hn::IfThenElse(hn::Lt(hn::Abs(value), hn::Set(d, kLeast)), value, y) : y;
  };
  Zip(d, x, x, static_cast<T*>(output), n, vector, [](T value, T /*same*/) { return kRanges[kIndex].exact(value); });
}

template <class T>
void Atan2(const void* ys, const void* xs, void* output, int64_t n) {
  const hn::ScalableTag<T> d;
  const auto vector = [d](auto y, auto x, auto& is_good) HWY_ATTR {
    const auto slope = hn::Div(y, x);
    is_good = hn::Or(IsBetween(d, hn::Abs(slope), kLeast, kMost), hn::And(hn::Eq(y, hn::Zero(d)), hn::Eq(slope, y)));
    const auto angle = hn::Atan(d, hn::Abs(slope));
    return hn::CopySign(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Sub(hn::Set(d, std::numbers::pi), angle), angle), y);
  };
  Zip(d, static_cast<const T*>(ys), static_cast<const T*>(xs), static_cast<T*>(output), n, vector,
      [](T y, T x) { return std::atan2(y, x); });
}

// In double precision, so that a power which float32 can hold comes out exactly.
void Pow(const void* bases, const void* exponents, void* output, int64_t n) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> d;
  const auto vector = [=](auto base, auto exponent, auto& is_good) HWY_ATTR {
    const auto log = hn::Mul(hn::Log(wide, hn::PromoteTo(wide, base)), hn::PromoteTo(wide, exponent));
    is_good =
        hn::And(IsBetween(d, base, 0, std::numeric_limits<float>::max()), IsBetween(d, hn::DemoteTo(d, log), -80, 80));
    return hn::DemoteTo(d, hn::Exp(wide, hn::Min(hn::Max(log, hn::Set(wide, -80)), hn::Set(wide, 80))));
  };
  Zip(d, static_cast<const float*>(bases), static_cast<const float*>(exponents), static_cast<float*>(output), n, vector,
      [](float base, float exponent) { return std::pow(base, exponent); });
}

template <size_t kIndex = 0>
UnaryRow RowFrom(RangedFunction function, bool is_double) {
  if constexpr (kIndex < std::size(kRanges)) {
    if (kRanges[kIndex].function != function) return RowFrom<kIndex + 1>(function, is_double);
    return is_double ? Map<kIndex, double> : Map<kIndex, float>;
  }
  return nullptr;
}

}  // namespace

// Without fused multiply-adds, the library loses digits, and is no quicker than <cmath>.
UnaryRow FindRangedFunction(RangedFunction function, bool is_double) {
  if constexpr (HWY_NATIVE_FMA) return RowFrom(function, is_double);
  return nullptr;
}

BinaryRow FindRangedOperator(RangedOperator op, bool is_double) {
  if (!HWY_NATIVE_FMA) return nullptr;
  if (op == RangedOperator::kAtan2) return is_double ? Atan2<double> : Atan2<float>;
  return op == RangedOperator::kPow && !is_double ? Pow : nullptr;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {
namespace {

HWY_EXPORT(FindRangedFunction);
HWY_EXPORT(FindRangedOperator);

bool Serves(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kFloat64; }

}  // namespace

UnaryRow RangedRow(RangedFunction function, DType dtype) {
  return Serves(dtype) ? HWY_DYNAMIC_DISPATCH(FindRangedFunction)(function, dtype == DType::kFloat64) : nullptr;
}

BinaryRow RangedRow(RangedOperator op, DType dtype) {
  return Serves(dtype) ? HWY_DYNAMIC_DISPATCH(FindRangedOperator)(op, dtype == DType::kFloat64) : nullptr;
}

}  // namespace tfmini
#endif

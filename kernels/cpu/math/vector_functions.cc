// Float32 functions of one argument. Highway's own exp and log cover only part of the range and drop NaNs.
// Polynomials and rational functions are minimax fits of the relative error, highest power first.
#include <cstddef>
#include <limits>

#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/math/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/vector_functions.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

using IntTag = hn::RebindToSigned<FloatTag>;
using Ints = hn::Vec<IntTag>;
constexpr IntTag kInts;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
// The first has so few bits that its product with any exponent is exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;

template <class... Rest>
HWY_INLINE Floats Polynomial(Floats x, float first, Rest... rest) {
  Floats sum = Splat(first);
  ((sum = hn::MulAdd(sum, x, Splat(rest))), ...);
  return sum;
}

// Unlike Min and Max, these keep a NaN on every processor.
HWY_INLINE Floats AtMost(Floats x, float bound) { return hn::IfThenElse(hn::Gt(x, Splat(bound)), Splat(bound), x); }
HWY_INLINE Floats AtLeast(Floats x, float bound) { return hn::IfThenElse(hn::Lt(x, Splat(bound)), Splat(bound), x); }

HWY_INLINE Floats PowerOfTwo(Ints n) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(n, hn::Set(kInts, 127))));
}

// Returns q such that exp(x) = 2^n * (1 + q).
HWY_INLINE Floats SplitExp(Floats x, Ints& n) {
  const Floats rounder = Splat(0x1.8p23F);  // Adding it leaves the nearest integer in the low bits.
  const Floats shifted = hn::MulAdd(x, Splat(1.44269504F), rounder);
  const Floats whole = hn::Sub(shifted, rounder);
  n = hn::Sub(hn::BitCast(kInts, shifted), hn::BitCast(kInts, rounder));
  const Floats r = hn::NegMulAdd(whole, Splat(kLn2Low), hn::NegMulAdd(whole, Splat(kLn2High), x));
  return hn::MulAdd(hn::Mul(r, r), Polynomial(r, 1.39013037e-3F, 8.36316293e-3F, 4.16668535e-2F, 0.166665772F, 0.5F),
                    r);
}

HWY_INLINE Floats Exp(Floats x) {
  // Masked logits get their zero without passing through denormals, which are slow on some processors.
  const auto vanishes = hn::Lt(x, Splat(-103.98F));
  Ints n;
  const Floats q = SplitExp(hn::IfThenZeroElse(vanishes, AtMost(x, 89)), n);
  // Two factors reach the denormals and infinity, which one exponent field cannot.
  const Ints half = hn::ShiftRight<1>(n);
  const Floats scale = PowerOfTwo(half);
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::MulAdd(q, scale, scale), PowerOfTwo(hn::Sub(n, half))));
}

// For x in [-80, 80].
HWY_INLINE Floats Expm1(Floats x) {
  Ints n;
  const Floats q = SplitExp(x, n);
  const Floats scale = PowerOfTwo(n);
  return hn::MulAdd(q, scale, hn::Sub(scale, Splat(1)));
}

HWY_INLINE Floats Log(Floats x) {
  const auto denormal = hn::Lt(x, Splat(std::numeric_limits<float>::min()));
  const Ints bits = hn::BitCast(kInts, hn::IfThenElse(denormal, hn::Mul(x, Splat(0x1p23F)), x));
  // x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const Ints exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(kInts, 0x3f3504f3)));
  const Floats f = hn::Sub(hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(exponent))), Splat(1));
  const Floats e = hn::Sub(hn::ConvertTo(kFloats, exponent), hn::IfThenElseZero(denormal, Splat(23)));
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  const Floats s = hn::Div(f, hn::Add(f, Splat(2)));
  const Floats z = hn::Mul(s, s);
  const Floats series = hn::NegMulAdd(z, Polynomial(z, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3), f);
  Floats y = hn::MulAdd(e, Splat(kLn2High), hn::MulAdd(e, Splat(kLn2Low), hn::NegMulAdd(s, series, f)));
  y = hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), y, x);
  y = hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(std::numeric_limits<float>::quiet_NaN()), y);
  return hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-kInfinity), y);
}

HWY_INLINE Floats Log1p(Floats x) {
  // The ratio makes up for the rounding of 1 + x.
  const Floats u = hn::Add(x, Splat(1));
  const Floats y = hn::Mul(Log(u), hn::Div(x, hn::Sub(u, Splat(1))));
  return hn::IfThenElse(hn::Or(hn::Eq(u, Splat(1)), hn::Eq(u, Splat(kInfinity))), x, y);
}

HWY_INLINE Floats Tanh(Floats x) {
  const Floats a = AtMost(hn::Abs(x), 10);
  const Floats t = Expm1(hn::Add(a, a));
  return hn::CopySign(hn::Div(t, hn::Add(t, Splat(2))), x);
}

HWY_INLINE Floats Sigmoid(Floats x) {
  const Floats e = Exp(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, Splat(0)), e, Splat(1)), hn::Add(e, Splat(1)));
}

HWY_INLINE Floats Erf(Floats x) {
  const Floats a = hn::Abs(x);
  const Floats z = hn::Mul(a, a);
  const Floats p =
      Polynomial(z, 2.05007992e-6F, 2.84882856e-4F, 3.76563545e-3F, 5.27487797e-2F, 0.190406934F, 1.12837915F);
  const Floats q = Polynomial(z, 3.80916457e-5F, 1.16253945e-3F, 1.49692541e-2F, 0.1141093F, 0.502076493F, 1.0F);
  const Floats y = AtMost(hn::Div(hn::Mul(a, p), q), 1);
  return hn::CopySign(hn::IfThenElse(hn::Gt(a, Splat(3.92F)), Splat(1), y), x);
}

HWY_INLINE Floats Erfc(Floats x) {
  const Floats a = AtMost(hn::Abs(x), 11);
  const Floats p = Polynomial(a, 3.27981842e-2F, 0.229226783F, 0.731620936F, 1.23842652F, 1.0F);
  const Floats q = Polynomial(a, 5.81325692e-2F, 0.406320294F, 1.32539994F, 2.40226647F, 2.36680626F, 1.0F);
  // The exponential magnifies the rounding error of a^2. Splitting a into halves of 12 bits recovers that error.
  const Floats square = hn::Mul(a, a);
  const Floats high = hn::And(a, hn::BitCast(kFloats, hn::Set(kInts, -4096)));
  const Floats lost = hn::MulAdd(hn::Sub(a, high), hn::Add(a, high), hn::MulSub(high, high, square));
  const Floats ratio = hn::Div(p, q);
  const Floats y = hn::Mul(Exp(hn::Neg(square)), hn::NegMulAdd(ratio, lost, ratio));
  return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Sub(Splat(2), y), y);
}

HWY_INLINE Floats Relu(Floats x) { return AtLeast(x, 0); }
HWY_INLINE Floats Relu6(Floats x) { return AtMost(Relu(x), 6); }
HWY_INLINE Floats Softplus(Floats x) { return hn::Add(Relu(x), Log1p(Exp(hn::Neg(hn::Abs(x))))); }
HWY_INLINE Floats Elu(Floats x) { return hn::IfThenElse(hn::Lt(x, Splat(0)), Expm1(AtLeast(x, -20)), x); }
HWY_INLINE Floats Selu(Floats x) {
  return hn::Mul(Elu(x), hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(kSeluScaleTimesAlpha), Splat(kSeluScale)));
}
HWY_INLINE Floats Sqrt(Floats x) { return hn::Sqrt(x); }
HWY_INLINE Floats Rsqrt(Floats x) { return hn::Div(Splat(1), hn::Sqrt(x)); }
HWY_INLINE Floats Floor(Floats x) { return hn::Floor(x); }

template <Floats (*kFunction)(Floats)>
void Map(const void* input, void* output, int64_t n) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  int64_t i = 0;
  for (; i + LaneCount() <= n; i += LaneCount()) StoreAll(kFunction(LoadAll(x + i)), y + i);
  if (i < n) StoreFirst(kFunction(LoadFirst(x + i, n - i)), y + i, n - i);
}

}  // namespace

// In the order of SimdFunction.
const UnaryRow* FunctionTable() {
  static constexpr UnaryRow kTable[] = {nullptr,      Map<Elu>,      Map<Erf>,  Map<Erfc>,  Map<Exp>,   Map<Floor>,
                                        Map<Log>,     Map<Log1p>,    Map<Relu>, Map<Relu6>, Map<Rsqrt>, Map<Selu>,
                                        Map<Sigmoid>, Map<Softplus>, Map<Sqrt>, Map<Tanh>};
  return kTable;
}

float ExpSum(const float* x, float shift, float* y, int64_t n) {
  constexpr int64_t kBlock = 1024;  // Each lane's running sum stays short, and so accurate.
  double total = 0;
  for (int64_t i = 0; i < n;) {
    const int64_t end = HWY_MIN(n, i + kBlock);
    Floats sum = Splat(0);
    for (; i + LaneCount() <= end; i += LaneCount()) {
      const Floats e = Exp(hn::Sub(LoadAll(x + i), Splat(shift)));
      StoreAll(e, y + i);
      sum = hn::Add(sum, e);
    }
    if (i < end) {
      const Floats e = Exp(hn::Sub(LoadFirst(x + i, end - i), Splat(shift)));
      StoreFirst(e, y + i, end - i);
      sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kFloats, end - i), e));
      i = end;
    }
    total += hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
  return static_cast<float>(total);
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(FunctionTable);
HWY_EXPORT(ExpSum);

UnaryRow SimdRow(SimdFunction function) { return HWY_DYNAMIC_DISPATCH(FunctionTable)()[static_cast<size_t>(function)]; }

void VectorExp(const float* x, float* y, int64_t n) { SimdRow(SimdFunction::kExp)(x, y, n); }
void VectorTanh(const float* x, float* y, int64_t n) { SimdRow(SimdFunction::kTanh)(x, y, n); }
void VectorSigmoid(const float* x, float* y, int64_t n) { SimdRow(SimdFunction::kSigmoid)(x, y, n); }

float VectorExpSum(const float* x, float shift, float* y, int64_t n) {
  return HWY_DYNAMIC_DISPATCH(ExpSum)(x, shift, y, n);
}

}  // namespace tfmini
#endif

// Float32 functions of one vector. Highway's own exp and log cover only part of the range and drop NaNs.
// Polynomials and rational functions are minimax fits of the relative error, highest power first.
#if defined(TFMINI_KERNELS_CPU_MATH_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TFMINI_KERNELS_CPU_MATH_FUNCTIONS_INL_H
#undef TFMINI_KERNELS_CPU_MATH_FUNCTIONS_INL_H
#else
#define TFMINI_KERNELS_CPU_MATH_FUNCTIONS_INL_H
#endif

#include <limits>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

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

// Keeps a NaN. On x86, a comparison with one gives the second operand.
HWY_INLINE Floats Clamped(Floats x, Floats low, Floats high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(high, hn::Max(low, x));
#else
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
#endif
}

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

// Returns p such that exp(x) = scale * p, in half the steps that Exp takes. It is for results that are sums' terms or
// divisors: those below 2^-126 may be 0, and those from 2^127.5 on are infinite.
HWY_INLINE Floats QuickExp(Floats x, Floats& scale) {
  const Floats rounder = Splat(0x1.8p23F + 127);  // Adding it leaves the biased exponent in the low bits.
  const Floats within = Clamped(x, Splat(-88), Splat(88.7F));
  const Floats shifted = hn::MulAdd(within, Splat(1.44269504F), rounder);
  const Floats r = hn::NegMulAdd(hn::Sub(shifted, rounder), Splat(0.693147182F), within);
  scale = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
  return Polynomial(r, 8.29030201e-3F, 4.18979339e-2F, 0.166676357F, 0.499991506F, 0.999999702F, 1.0F);
}

// x * sigmoid(gate), within a few ulp unless the sigmoid is denormal.
HWY_INLINE Floats Gated(Floats x, Floats gate) {
  Floats scale;
  const Floats p = QuickExp(hn::Neg(gate), scale);
  return hn::Div(x, hn::MulAdd(p, scale, Splat(1)));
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
  const Floats t = Expm1(Clamped(hn::Add(x, x), Splat(-20), Splat(20)));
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
HWY_INLINE Floats Relu6(Floats x) { return Clamped(x, Splat(0), Splat(6)); }
HWY_INLINE Floats Softplus(Floats x) { return hn::Add(Relu(x), Log1p(Exp(hn::Neg(hn::Abs(x))))); }
HWY_INLINE Floats Elu(Floats x) { return hn::IfThenElse(hn::Lt(x, Splat(0)), Expm1(AtLeast(x, -20)), x); }
HWY_INLINE Floats Sqrt(Floats x) { return hn::Sqrt(x); }
HWY_INLINE Floats Rsqrt(Floats x) { return hn::Div(Splat(1), hn::Sqrt(x)); }
HWY_INLINE Floats Floor(Floats x) { return hn::Floor(x); }

// x * sigmoid(2 u) is x / 2 * (1 + tanh(u)).
HWY_INLINE Floats GeluTanh(Floats x) {
  return Gated(x, hn::Mul(x, hn::MulAdd(hn::Mul(x, x), Splat(0.0713548163F), Splat(1.59576912F))));
}
HWY_INLINE Floats GeluErf(Floats x) {
  const Floats half = hn::Mul(x, Splat(0.5F));
  return hn::MulAdd(half, Erf(hn::Mul(x, Splat(0.707106781F))), half);
}
HWY_INLINE Floats Swish(Floats x) { return Gated(x, x); }
HWY_INLINE Floats HardSwish(Floats x) { return hn::Mul(hn::Mul(x, Relu6(hn::Add(x, Splat(3)))), Splat(1.0F / 6)); }

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Exponentials, logarithms, and the trigonometric and hyperbolic functions.
#include <cmath>

#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

struct Expm1 {
  template <class T>
  T operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      // cos(y) - 1 = -2 sin(y/2)^2 keeps the digits of a small real part.
      const auto grown = std::expm1(x.real());
      const auto sine = std::sin(x.imag() / 2);
      return {grown - 2 * (grown + 1) * sine * sine, (grown + 1) * std::sin(x.imag())};
    } else {
      return std::expm1(x);
    }
  }
};

struct Log1p {
  template <class T>
  T operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      if (!(std::abs(x) < 0.5)) return std::log(x + T(1));
      return {std::log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2, std::arg(x + T(1))};
    } else {
      return std::log1p(x);
    }
  }
};

template <RangedFunction kFunction, class Op>
void AddFunction(KernelTable& kernels, std::string_view name, Op op) {
  AddUnary<UnaryHints{.cost = 4, .ranged = kFunction}>(kernels, name, kFloatAndComplexTypes, op);
}

}  // namespace

void RegisterElementaryKernels(KernelTable& kernels) {
  using enum SimdFunction;
  using Ranged = RangedFunction;
  AddUnary<UnaryHints{2, kExp, Ranged::kExp}>(kernels, "Exp", kFloatAndComplexTypes,
                                              [](auto x) { return std::exp(x); });
  AddUnary<UnaryHints{2, kLog, Ranged::kLog}>(kernels, "Log", kFloatAndComplexTypes,
                                              [](auto x) { return std::log(x); });
  AddUnary<UnaryHints{3, kLog1p, Ranged::kLog1p}>(kernels, "Log1p", kFloatAndComplexTypes, Log1p());
  AddUnary<UnaryHints{2, kTanh, Ranged::kTanh}>(kernels, "Tanh", kFloatAndComplexTypes,
                                                [](auto x) { return std::tanh(x); });
  AddUnary<UnaryHints{2, kErf}>(kernels, "Erf", kFloatTypes, [](auto x) { return std::erf(x); });
  AddUnary<UnaryHints{3, kErfc}>(kernels, "Erfc", kFloatTypes, [](auto x) { return std::erfc(x); });
  AddFunction<Ranged::kExpm1>(kernels, "Expm1", Expm1());
  AddFunction<Ranged::kSin>(kernels, "Sin", [](auto x) { return std::sin(x); });
  AddFunction<Ranged::kCos>(kernels, "Cos", [](auto x) { return std::cos(x); });
  AddFunction<Ranged::kTan>(kernels, "Tan", [](auto x) { return std::tan(x); });
  AddFunction<Ranged::kAsin>(kernels, "Asin", [](auto x) { return std::asin(x); });
  AddFunction<Ranged::kAcos>(kernels, "Acos", [](auto x) { return std::acos(x); });
  AddFunction<Ranged::kAtan>(kernels, "Atan", [](auto x) { return std::atan(x); });
  AddFunction<Ranged::kSinh>(kernels, "Sinh", [](auto x) { return std::sinh(x); });
  AddFunction<Ranged::kCosh>(kernels, "Cosh", [](auto x) { return std::cosh(x); });
  AddFunction<Ranged::kAsinh>(kernels, "Asinh", [](auto x) { return std::asinh(x); });
  AddFunction<Ranged::kAcosh>(kernels, "Acosh", [](auto x) { return std::acosh(x); });
  AddFunction<Ranged::kAtanh>(kernels, "Atanh", [](auto x) { return std::atanh(x); });

  constexpr BinaryHints kSlow{.cost = 20};
  AddBinary<BinaryHints{.cost = 4, .ranged = RangedOperator::kAtan2}>(kernels, "Atan2", kFloatTypes,
                                                                      [](auto y, auto x) { return std::atan2(y, x); });
  AddBinary<kSlow>(kernels, "NextAfter", kFloatTypes, [](auto x, auto toward) { return std::nextafter(x, toward); });
  AddBinary<kSlow>(kernels, "Xlogy", kFloatAndComplexTypes,
                   []<class T>(T x, T y) { return x == T(0) ? x : Times()(x, std::log(y)); });
  AddBinary<kSlow>(kernels, "Xlog1py", kFloatAndComplexTypes,
                   []<class T>(T x, T y) { return x == T(0) ? x : Times()(x, Log1p()(y)); });
}

}  // namespace tfmini

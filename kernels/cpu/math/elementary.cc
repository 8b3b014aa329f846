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

template <class Op>
void AddFunction(KernelTable& kernels, std::string_view name, Op op) {
  AddUnary<UnaryHints{.cost = 20}>(kernels, name, kFloatAndComplexTypes, op);
}

}  // namespace

void RegisterElementaryKernels(KernelTable& kernels) {
  using enum SimdFunction;
  AddUnary<UnaryHints{2, kExp}>(kernels, "Exp", kFloatAndComplexTypes, [](auto x) { return std::exp(x); });
  AddUnary<UnaryHints{2, kLog}>(kernels, "Log", kFloatAndComplexTypes, [](auto x) { return std::log(x); });
  AddUnary<UnaryHints{3, kLog1p}>(kernels, "Log1p", kFloatAndComplexTypes, Log1p());
  AddUnary<UnaryHints{2, kTanh}>(kernels, "Tanh", kFloatAndComplexTypes, [](auto x) { return std::tanh(x); });
  AddUnary<UnaryHints{2, kErf}>(kernels, "Erf", kFloatTypes, [](auto x) { return std::erf(x); });
  AddUnary<UnaryHints{3, kErfc}>(kernels, "Erfc", kFloatTypes, [](auto x) { return std::erfc(x); });
  AddFunction(kernels, "Expm1", Expm1());
  AddFunction(kernels, "Sin", [](auto x) { return std::sin(x); });
  AddFunction(kernels, "Cos", [](auto x) { return std::cos(x); });
  AddFunction(kernels, "Tan", [](auto x) { return std::tan(x); });
  AddFunction(kernels, "Asin", [](auto x) { return std::asin(x); });
  AddFunction(kernels, "Acos", [](auto x) { return std::acos(x); });
  AddFunction(kernels, "Atan", [](auto x) { return std::atan(x); });
  AddFunction(kernels, "Sinh", [](auto x) { return std::sinh(x); });
  AddFunction(kernels, "Cosh", [](auto x) { return std::cosh(x); });
  AddFunction(kernels, "Asinh", [](auto x) { return std::asinh(x); });
  AddFunction(kernels, "Acosh", [](auto x) { return std::acosh(x); });
  AddFunction(kernels, "Atanh", [](auto x) { return std::atanh(x); });

  constexpr BinaryHints kSlow{.cost = 20};
  AddBinary<kSlow>(kernels, "Atan2", kFloatTypes, [](auto y, auto x) { return std::atan2(y, x); });
  AddBinary<kSlow>(kernels, "NextAfter", kFloatTypes, [](auto x, auto toward) { return std::nextafter(x, toward); });
  AddBinary<kSlow>(kernels, "Xlogy", kFloatAndComplexTypes,
                   []<class T>(T x, T y) { return x == T(0) ? x : Times()(x, std::log(y)); });
  AddBinary<kSlow>(kernels, "Xlog1py", kFloatAndComplexTypes,
                   []<class T>(T x, T y) { return x == T(0) ? x : Times()(x, Log1p()(y)); });
}

}  // namespace tfmini

// Special functions, from Eigen as in TensorFlow. They are compiled for float64 only, and float32 is rounded from it.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "core/cast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

namespace numext = Eigen::numext;

constexpr int kCost = 100;

template <class Function>
void AddSpecial(KernelTable& kernels, std::string_view name, Function /*function*/) {
  if constexpr (std::is_invocable_v<Function, double>) {
    AddUnary<UnaryHints{kCost}>(kernels, name, kFloatTypes, []<class T>(T x) { return static_cast<T>(Function()(x)); });
  } else {
    AddBinary<BinaryHints{kCost}>(kernels, name, kFloatTypes,
                                  []<class T>(T a, T x) { return static_cast<T>(Function()(a, x)); });
  }
}

double Ndtri(double p) { return p >= 0 && p <= 1 ? numext::ndtri(p) : std::numeric_limits<double>::quiet_NaN(); }

// The series behind the zeta function takes one step for each integer between its argument and 9.
double NotFarNegative(double q) {
  constexpr double kLowest = -0x1p24;
  if (q < kLowest && q != std::floor(q)) Fail(ErrorCode::kUnsupported, "the argument {} is below {}", q, kLowest);
  return q;
}

// At a pole, Eigen finds the parity of the order by a cast to long. Every double from 2^53 on is even.
double CastableOrder(double order, double q) { return q <= 0 && q == std::floor(q) ? std::min(order, 0x1p62) : order; }

// Each input is a scalar or has the shape of the result.
void Betainc(KernelContext& context) {
  int widest = 0;
  Tensor inputs[3];
  for (int i = 0; i < 3; ++i) {
    if (context.input(widest).rank() == 0) widest = i;
    if (context.input(i).rank() != 0) RequireSameShape(context, widest, i);
    inputs[i] = CastTensor(context.input(i), DType::kFloat64, context.arena());
  }
  Tensor y = context.Scratch(DType::kFloat64, inputs[widest].shape());
  for (int64_t i = 0; i < y.size(); ++i) {
    const auto at = [&](int input) { return inputs[input].data<double>()[inputs[input].rank() == 0 ? 0 : i]; };
    y.data<double>()[i] = numext::betainc(at(0), at(1), at(2));
  }
  context.SetOutput(0, CastTensor(y, context.output_type(0), context.arena()));
}

}  // namespace

void RegisterSpecialKernels(KernelTable& kernels) {
  AddSpecial(kernels, "Lgamma", [](double x) { return numext::lgamma(x); });
  AddSpecial(kernels, "Digamma", [](double x) { return numext::digamma(x); });
  AddSpecial(kernels, "Ndtri", [](double p) { return Ndtri(p); });
  // The probability is rounded to the input's type, as in TensorFlow.
  AddUnary<UnaryHints{kCost}>(kernels, "Erfinv", kFloatTypes,
                              []<class T>(T x) { return static_cast<T>(Ndtri((x + 1) / 2) / std::numbers::sqrt2); });
  AddSpecial(kernels, "BesselI0", [](double x) { return numext::bessel_i0(x); });
  AddSpecial(kernels, "BesselI1", [](double x) { return numext::bessel_i1(x); });
  AddSpecial(kernels, "BesselI0e", [](double x) { return numext::bessel_i0e(x); });
  AddSpecial(kernels, "BesselI1e", [](double x) { return numext::bessel_i1e(x); });
  AddSpecial(kernels, "BesselJ0", [](double x) { return numext::bessel_j0(x); });
  AddSpecial(kernels, "Igamma", [](double a, double x) { return numext::igamma(a, x); });
  AddSpecial(kernels, "Igammac", [](double a, double x) { return numext::igammac(a, x); });
  AddSpecial(kernels, "Zeta", [](double x, double q) { return numext::zeta(CastableOrder(x, q), NotFarNegative(q)); });
  AddSpecial(kernels, "Polygamma",
             [](double n, double x) { return numext::polygamma(CastableOrder(n, x), NotFarNegative(x)); });
  kernels.Add("Betainc", Betainc, {.types = kFloatTypes + kHalfTypes});
}

}  // namespace tfmini

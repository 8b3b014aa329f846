// Signs, roots, rounding, classification and the parts of complex numbers.
#include <cmath>

#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

struct Absolute {
  template <class T>
  auto operator()(T x) const {
    if constexpr (std::is_integral_v<T>) {
      return IsNegative(x) ? Minus()(T(0), x) : x;
    } else if constexpr (std::is_same_v<T, Complex64>) {
      // The squares fit a double, which is quicker than the care that std::hypot takes.
      const double real = x.real();
      const double imag = x.imag();
      const auto length = static_cast<float>(std::sqrt(real * real + imag * imag));
      return std::isinf(x.real()) || std::isinf(x.imag()) ? std::numeric_limits<float>::infinity() : length;
    } else {
      return std::abs(x);
    }
  }
};

struct Sign {
  template <class T>
  T operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      return x == T(0) ? T(0) : x / std::abs(x);
    } else {
      return IsNan(x) ? x : static_cast<T>((x > 0 ? 1 : 0) - (IsNegative(x) ? 1 : 0));
    }
  }
};

// Halves go to the even neighbour.
struct Round {
  template <class T>
  T operator()(T x) const {
    if constexpr (std::is_floating_point_v<T>) return std::rint(x);
    return x;
  }
};

// The attr Tout of these ops is free to disagree with T.
template <class Op>
Prepared MakeComplexPart(const NodeView& node) {
  const bool single = node.input_types[0] == DType::kComplex64;
  if (node.output_types[0] != (single ? DType::kFloat32 : DType::kFloat64)) {
    return Decline("the parts of {} are not {}", node.input_types[0], node.output_types[0]);
  }
  return MakeUnaryKernel(single ? UnaryLoop<Op, Complex64> : UnaryLoop<Op, Complex128>, 4);
}

template <class Op>
void AddComplexPart(KernelTable& kernels, std::string_view name, Op /*op*/) {
  kernels.Add(name, MakeComplexPart<Op>, {.types = kComplexTypes});
}

Prepared MakeComplex(const NodeView& node) {
  if (node.output_types[0] != (node.input_types[0] == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128)) {
    return Decline("the parts of {} are not {}", node.output_types[0], node.input_types[0]);
  }
  using Join = decltype([]<class T>(T real, T imaginary) { return std::complex<T>(real, imaginary); });
  return MakeBinaryKernel(RowsOf<Join>(kFloatTypes, node.input_types[0]));
}

void RegisterComplexKernels(KernelTable& kernels) {
  kernels.Add("Complex", MakeComplex, {.types = kFloatTypes});
  AddComplexPart(kernels, "Real", [](auto z) { return z.real(); });
  AddComplexPart(kernels, "Imag", [](auto z) { return z.imag(); });
  AddComplexPart(kernels, "Angle", [](auto z) { return std::arg(z); });
  AddComplexPart(kernels, "ComplexAbs", Absolute());
  AddUnary(kernels, "Conj", kComplexTypes, [](auto z) { return std::conj(z); });
}

}  // namespace

void RegisterUnaryKernels(KernelTable& kernels) {
  using enum SimdFunction;
  constexpr auto kSignedTypes = kFloatTypes + kIndexTypes;
  AddUnary<UnaryHints{1, kAbs}>(kernels, "Abs", kSignedTypes, Absolute());
  AddUnary<UnaryHints{1, kSign}>(kernels, "Sign", kSignedTypes + kComplexTypes, Sign());
  AddUnary<UnaryHints{1, kNeg}>(kernels, "Neg", kSignedTypes + kComplexTypes,
                                []<class T>(T x) { return static_cast<T>(-Wrapping(x)); });
  AddUnary(kernels, "Square", kWideNumberTypes, [](auto x) { return Times()(x, x); });
  AddUnary<UnaryHints{2, kSqrt}>(kernels, "Sqrt", kFloatAndComplexTypes, [](auto x) { return std::sqrt(x); });
  AddUnary<UnaryHints{2, kRsqrt}>(kernels, "Rsqrt", kFloatAndComplexTypes,
                                  []<class T>(T x) { return T(1) / std::sqrt(x); });
  AddUnary<UnaryHints{2, kReciprocal}>(kernels, "Reciprocal", kFloatAndComplexTypes,
                                       []<class T>(T x) { return T(1) / x; });
  AddUnary<UnaryHints{1, kFloor}>(kernels, "Floor", kFloatTypes, [](auto x) { return std::floor(x); });
  AddUnary<UnaryHints{1, kCeil}>(kernels, "Ceil", kFloatTypes, [](auto x) { return std::ceil(x); });
  AddUnary<UnaryHints{1, kRound}>(kernels, "Round", kSignedTypes, Round());
  AddUnary<UnaryHints{1, kRound}>(kernels, "Rint", kFloatTypes, Round());
  AddUnary(kernels, "IsNan", kFloatTypes, [](auto x) { return std::isnan(x); });
  AddUnary(kernels, "IsInf", kFloatTypes, [](auto x) { return std::isinf(x); });
  AddUnary(kernels, "IsFinite", kFloatTypes, [](auto x) { return std::isfinite(x); });
  RegisterComplexKernels(kernels);
}

}  // namespace tfmini

// Quotients and remainders.
#include <cmath>

#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

[[noreturn]] void FailDivisionByZero() { Fail("integer division by zero"); }

// Rounds integers toward zero. The lowest value divided by -1 wraps.
struct Quotient {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) FailDivisionByZero();
      if (IsNegative(b) && b == T(-1)) return Minus()(T(0), a);
    }
    return static_cast<T>(a / b);
  }
};

// Has the sign of a.
struct Remainder {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) FailDivisionByZero();
      return IsNegative(b) && b == T(-1) ? 0 : a % b;
    } else {
      return std::fmod(a, b);
    }
  }
};

struct FloorQuotient {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return Quotient()(a, b) - (IsNegative(a) != IsNegative(b) && Remainder()(a, b) != 0 ? 1 : 0);
    } else {
      return std::floor(a / b);
    }
  }
};

// Has the sign of b.
struct FloorRemainder {
  template <class T>
  T operator()(T a, T b) const {
    const T remainder = Remainder()(a, b);
    return remainder != 0 && IsNegative(remainder) != IsNegative(b) ? remainder + b : remainder;
  }
};

struct TruncatedQuotient {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) return std::trunc(a / b);
    return Quotient()(a, b);
  }
};

Prepared MakeDiv(const NodeView& node) { return MakeBinaryKernel(DivideRows(node.input_types[0])); }

}  // namespace

BinaryRows DivideRows(DType dtype) {
  return RowsOf<Quotient>(kNumberTypes, dtype, {.cost = 8, .simd = SimdOperator::kDiv});
}

void RegisterDivisionKernels(KernelTable& kernels) {
  constexpr BinaryHints kDivision{.cost = 8};
  constexpr BinaryHints kRemainder{.cost = 20};
  kernels.Add("Div", MakeDiv, ElementwiseTraits(kNumberTypes));
  kernels.Add("RealDiv", MakeDiv, ElementwiseTraits(kNumberTypes));
  AddBinary<kDivision>(kernels, "FloorDiv", kWideRealTypes, FloorQuotient());
  AddBinary<kDivision>(kernels, "TruncateDiv", kWideRealTypes, TruncatedQuotient());
  AddBinary<kRemainder>(kernels, "FloorMod", kWideRealTypes, FloorRemainder());
  AddBinary<kRemainder>(kernels, "Mod", kWideRealTypes, Remainder());
  AddBinary<kRemainder>(kernels, "TruncateMod", kWideRealTypes, Remainder());
  AddBinary<kDivision>(kernels, "DivNoNan", kFloatAndComplexTypes,
                       []<class T>(T a, T b) { return b == T(0) ? T(0) : a / b; });
  AddBinary<kDivision>(kernels, "Xdivy", kFloatAndComplexTypes,
                       []<class T>(T a, T b) { return a == T(0) ? a : a / b; });
}

}  // namespace tfmini

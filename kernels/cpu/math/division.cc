// Quotients and remainders.
#include <cmath>

#include "core/cast.h"
#include "kernels/cpu/math/broadcast.h"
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

// TensorFlow rounds the quotient to 16 bits before it takes the whole part, which may then be greater by one.
class WholeHalfQuotient : public Kernel {
 public:
  explicit WholeHalfQuotient(const BinaryRows& whole_quotient) : whole_quotient_(whole_quotient) {}

  void Run(KernelContext& context) override {
    const auto wide = [&](const Tensor& x) { return CastTensor(x, DType::kFloat32, context.arena()); };
    const auto narrow = [&](const Tensor& x) { return CastTensor(x, context.output_type(0), context.arena()); };
    Tensor y = context.Scratch(DType::kFloat32, BroadcastShapes(context.input(0).shape(), context.input(1).shape()));
    ApplyBinary(DivideRows(DType::kFloat32), wide(context.input(0)), wide(context.input(1)), y);
    ApplyBinary(whole_quotient_, wide(narrow(y)), one_, y);
    context.SetOutput(0, narrow(y));
  }

 private:
  BinaryRows whole_quotient_;
  Tensor one_ = Tensor::Scalar(1.0F);
};

template <class Op>
Prepared MakeWholeQuotient(const NodeView& node) {
  const DType dtype = node.input_types[0];
  const BinaryRows rows = RowsOf<Op>(kRealTypes, IsHalf(dtype) ? DType::kFloat32 : dtype, {.cost = 8});
  return IsHalf(dtype) ? Prepared(std::make_unique<WholeHalfQuotient>(rows)) : MakeBinaryKernel(rows);
}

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
  kernels.Add("FloorDiv", MakeWholeQuotient<FloorQuotient>, {.types = kRealTypes + kHalfTypes});
  kernels.Add("TruncateDiv", MakeWholeQuotient<TruncatedQuotient>, {.types = kRealTypes + kHalfTypes});
  AddBinary<kRemainder>(kernels, "FloorMod", kWideRealTypes, FloorRemainder());
  AddBinary<kRemainder>(kernels, "Mod", kWideRealTypes, Remainder());
  AddBinary<kRemainder>(kernels, "TruncateMod", kWideRealTypes, Remainder());
  AddBinary<kDivision>(kernels, "DivNoNan", kFloatAndComplexTypes,
                       []<class T>(T a, T b) { return b == T(0) ? T(0) : a / b; });
  AddBinary<kDivision>(kernels, "Xdivy", kFloatAndComplexTypes,
                       []<class T>(T a, T b) { return a == T(0) ? a : a / b; });
}

}  // namespace tfmini

// Sums, differences, products, powers, minima and maxima.
#include <cmath>

#include "core/text_memory.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/math/broadcast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

struct SquaredDifference {
  template <class T>
  T operator()(T a, T b) const {
    const T difference = Minus()(a, b);
    return Times()(Conjugate(difference), difference);
  }
};

struct Power {
  template <class T>
  T operator()(T base, T exponent) const {
    if constexpr (std::is_integral_v<T>) {
      if (IsNegative(exponent)) Fail("the integer {} cannot be raised to the negative power {}", base, exponent);
      T result = 1;
      for (; exponent != 0; exponent >>= 1, base = Times()(base, base)) {
        if ((exponent & 1) != 0) result = Times()(result, base);
      }
      return result;
    } else if constexpr (kIsComplex<T>) {
      return exponent == T(0) ? T(1) : std::pow(base, exponent);
    } else {
      return std::pow(base, exponent);
    }
  }
};

template <int kExponent>
struct FixedPower {
  float operator()(float x) const { return kExponent == 2 ? x * x : x * x * x; }
};

// Variances and the tanh form of GELU square and cube whole activations through this op.
class Pow : public Kernel {
 public:
  explicit Pow(const NodeView& node)
      : rows_(RowsOf<Power>(kWideNumberTypes, node.input_types[0], {.cost = 10, .ranged = RangedOperator::kPow})) {}

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    const Tensor& y = context.input(1);
    const bool one_exponent = y.dtype() == DType::kFloat32 && y.size() == 1 && y.rank() <= x.rank();
    const float exponent = one_exponent ? *y.data<float>() : 0;
    if (exponent != 2 && exponent != 3) return RunBinary(rows_, context);
    ApplyUnary(exponent == 2 ? UnaryLoop<FixedPower<2>, float> : UnaryLoop<FixedPower<3>, float>, 1, x,
               context.AllocateOrReuse(0, x.shape(), {0}));
  }

 private:
  BinaryRows rows_;
};

class JoinStrings : public Kernel {
 public:
  void Run(KernelContext& context) override {
    Tensor& y = context.Allocate(0, BroadcastShapes(context.input(0).shape(), context.input(1).shape()));
    for (const int input : {0, 1}) {
      const Tensor part = Broadcasted(context.input(input), y.shape(), context.arena());
      for (int64_t i = 0; i < y.size(); ++i) {
        ExpectText(part.data<std::string>()[i].size());
        y.data<std::string>()[i] += part.data<std::string>()[i];
      }
    }
  }
};

Prepared MakeAdd(const NodeView& node) {
  if (node.input_types[0] == DType::kString) return std::make_unique<JoinStrings>();
  return MakeBinaryKernel(AddRows(node.input_types[0]));
}

class AddN : public Kernel {
 public:
  explicit AddN(const NodeView& node) : add_(AddRows(node.input_types[0])) {}

  void Run(KernelContext& context) override {
    for (int i = 1; i < context.num_inputs(); ++i) RequireSameShape(context, 0, i);
    if (context.num_inputs() == 1) {
      context.SetOutput(0, context.TakeInput(0));
      return;
    }
    // Beyond two inputs, a later one may be the same value as the one that would be overwritten.
    const Shape& shape = context.input(0).shape();
    Tensor& sum = context.num_inputs() == 2 ? context.AllocateOrReuse(0, shape, {0, 1}) : context.Allocate(0, shape);
    for (int i = 1; i < context.num_inputs(); ++i) {
      ApplyBinary(add_, i == 1 ? context.input(0) : sum, context.input(i), sum);
    }
  }

 private:
  BinaryRows add_;
};

class BiasAdd : public Kernel {
 public:
  explicit BiasAdd(const NodeView& node) : add_(AddRows(node.input_types[0])) {
    node.attrs.Choice("data_format", {"NHWC"});
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    const Tensor& bias = context.input(1);
    RequireMinRank(x, 2, "the input");
    if (bias.rank() != 1 || bias.size() != x.dim(x.rank() - 1)) {
      Fail("the bias has shape {}, but the input {} needs [{}]", bias.shape(), x.shape(), x.dim(x.rank() - 1));
    }
    ApplyBinary(add_, x, bias, context.AllocateOrReuse(0, x.shape(), {0}));
  }

 private:
  BinaryRows add_;
};

DType PartType(DType dtype) {
  return dtype == DType::kComplex64 ? DType::kFloat32 : dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

// Complex numbers as a last axis of two parts.
Tensor Parts(const Tensor& x) {
  return IsComplex(x.dtype()) ? Reinterpreted(x, PartType(x.dtype()), Concatenated(x.shape(), {2})) : x;
}

class ClipByValue : public Kernel {
 public:
  explicit ClipByValue(const NodeView& node)
      : minimum_(MinimumRows(PartType(node.input_types[0]))), maximum_(MaximumRows(PartType(node.input_types[0]))) {}

  void Run(KernelContext& context) override {
    for (const int bound : {1, 2}) {
      if (context.input(bound).rank() != 0) RequireSameShape(context, 0, bound);
    }
    const Tensor& x = context.input(0);
    const bool bound_is_x = context.input(1).raw_data() == x.raw_data();
    Tensor y = Parts(bound_is_x ? context.Allocate(0, x.shape()) : context.AllocateOrReuse(0, x.shape(), {0}));
    ApplyBinary(minimum_, Parts(x), Parts(context.input(2)), y);
    ApplyBinary(maximum_, y, Parts(context.input(1)), y);
  }

 private:
  BinaryRows minimum_;
  BinaryRows maximum_;
};

template <BinaryRows (*kRows)(DType)>
Prepared MakeFromRows(const NodeView& node) {
  return MakeBinaryKernel(kRows(node.input_types[0]));
}

}  // namespace

BinaryRows AddRows(DType dtype) { return RowsOf<Plus>(kNumberTypes, dtype, {.simd = SimdOperator::kAdd}); }
BinaryRows MultiplyRows(DType dtype) { return RowsOf<Times>(kNumberTypes, dtype, {.simd = SimdOperator::kMul}); }
BinaryRows MinimumRows(DType dtype) { return RowsOf<Smaller>(kRealTypes, dtype, {.simd = SimdOperator::kMin}); }
BinaryRows MaximumRows(DType dtype) { return RowsOf<Larger>(kRealTypes, dtype, {.simd = SimdOperator::kMax}); }

void RegisterArithmeticKernels(KernelTable& kernels) {
  const KernelTraits numbers = ElementwiseTraits(kNumberTypes);
  const KernelTraits reals = ElementwiseTraits(kRealTypes);
  kernels.Add("AddV2", MakeAdd, ElementwiseTraits(kNumberTypes + TypeList<std::string>()));
  kernels.Add("Add", MakeAdd, ElementwiseTraits(TypeList<std::string>()));  // For numbers it is adapted to AddV2.
  kernels.Add("Mul", MakeFromRows<MultiplyRows>, numbers);
  kernels.Add("Minimum", MakeFromRows<MinimumRows>, reals);
  kernels.Add("Maximum", MakeFromRows<MaximumRows>, reals);
  kernels.Add<AddN>("AddN", numbers);
  kernels.Add<AddN>("AccumulateNV2", numbers);
  kernels.Add<BiasAdd>("BiasAdd", numbers);
  kernels.Add<ClipByValue>("ClipByValue", numbers);
  kernels.Add<Pow>("Pow", ElementwiseTraits(kWideNumberTypes));
  AddBinary<BinaryHints{.simd = SimdOperator::kSub}>(kernels, "Sub", kWideNumberTypes, Minus());
  AddBinary<BinaryHints{.simd = SimdOperator::kSquaredDifference}>(kernels, "SquaredDifference", kWideNumberTypes,
                                                                   SquaredDifference());
  AddBinary(kernels, "MulNoNan", kFloatAndComplexTypes,
            []<class T>(T a, T b) { return b == T(0) ? T(0) : Times()(a, b); });
}

}  // namespace tfmini

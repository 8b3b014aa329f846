// Activation functions, and the gradient ops that have kernels of their own.
#include <cmath>

#include "kernels/cpu/math/broadcast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

struct Sigmoid {
  template <class T>
  T operator()(T x) const {
    if constexpr (!kIsComplex<T>) {
      if (x < 0) return std::exp(x) / (1 + std::exp(x));
    }
    return T(1) / (T(1) + std::exp(-x));
  }
};

class LeakyRelu : public Kernel {
 public:
  explicit LeakyRelu(const NodeView& node)
      : alpha_(Tensor::Scalar(node.attrs.Float("alpha")).As(node.input_types[0])),
        rows_(RowsOf<Leak>(kFloatTypes, alpha_.dtype(), {.simd = SimdOperator::kLeakyRelu})) {}

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    ApplyBinary(rows_, x, alpha_, context.AllocateOrReuse(0, x.shape(), {0}));
  }

 private:
  using Leak = decltype([](auto x, auto alpha) { return x > 0 ? x : x * alpha; });

  Tensor alpha_;
  BinaryRows rows_;
};

class LeakyReluGrad : public Kernel {
 public:
  explicit LeakyReluGrad(const NodeView& node) : alpha_(node.attrs.Float("alpha")) {}

  void Run(KernelContext& context) override {
    RequireSameShape(context, 0, 1);
    Tensor& output = context.AllocateOrReuse(0, context.input(0).shape(), {0, 1});
    Dispatch(kFloatTypes, output.dtype(), [&]<class T>() {
      const T* dy = context.input(0).data<T>();
      const T* x = context.input(1).data<T>();
      T* dx = output.data<T>();
      for (int64_t i = 0; i < output.size(); ++i) dx[i] = dy[i] * (x[i] > 0 ? 1 : alpha_);
    });
  }

 private:
  float alpha_;
};

// Only passes make these ops, and only of float32.
template <SimdFunction kFunction>
Prepared MakeFusedActivation(const NodeView& /*node*/) {
  return MakeUnaryKernel(SimdRow(kFunction), 2);
}

void RegisterGradients(KernelTable& kernels) {
  constexpr BinaryHints kCheap{.shapes = InputShapes::kEqual};
  constexpr BinaryHints kSlow{.cost = 20, .shapes = InputShapes::kEqual};
  // These take the gradient, then the activation's input or output.
  kernels.Add<LeakyReluGrad>("LeakyReluGrad", ElementwiseTraits(kFloatTypes));
  AddBinary<kCheap>(kernels, "ReluGrad", kWideRealTypes, []<class T>(T dy, T x) { return dy * T(x > 0); });
  AddBinary<kCheap>(kernels, "Relu6Grad", kWideRealTypes, []<class T>(T dy, T x) { return dy * T(x > 0 && x < 6); });
  AddBinary<kCheap>(kernels, "EluGrad", kFloatTypes, [](auto dy, auto y) { return y < 0 ? (y + 1) * dy : dy; });
  AddBinary<kCheap>(kernels, "SeluGrad", kFloatTypes,
                    []<class T>(T dy, T y) { return dy * (y < 0 ? y + T(kSeluScaleTimesAlpha) : T(kSeluScale)); });
  AddBinary<kSlow>(kernels, "SoftplusGrad", kFloatTypes, [](auto dy, auto x) { return dy / (std::exp(-x) + 1); });
  AddBinary<kCheap>(kernels, "SoftsignGrad", kFloatTypes,
                    [](auto dy, auto x) { return dy / ((std::abs(x) + 1) * (std::abs(x) + 1)); });
  // These take the function's output, then the gradient.
  constexpr BinaryHints kFlat{.shapes = InputShapes::kEqualInSize};
  AddBinary<kFlat>(kernels, "SigmoidGrad", kFloatAndComplexTypes,
                   []<class T>(T y, T dy) { return Times()(dy, Times()(y, T(1) - y)); });
  AddBinary<kFlat>(kernels, "TanhGrad", kFloatAndComplexTypes,
                   []<class T>(T y, T dy) { return Times()(dy, T(1) - Times()(y, y)); });
  AddBinary<kFlat>(kernels, "SqrtGrad", kFloatAndComplexTypes,
                   []<class T>(T y, T dy) { return dy == T(0) ? T(0) : T(0.5) * dy / Conjugate(y); });
  AddBinary<kFlat>(kernels, "RsqrtGrad", kFloatAndComplexTypes, []<class T>(T y, T dy) {
    return dy == T(0) ? T(0) : T(-0.5) * Times()(Times()(dy, Conjugate(y)), Conjugate(Times()(y, y)));
  });
  AddBinary<kFlat>(kernels, "ReciprocalGrad", kFloatAndComplexTypes, []<class T>(T y, T dy) {
    return dy == T(0) ? T(0) : Times()(Times()(-dy, Conjugate(y)), Conjugate(y));
  });
}

}  // namespace

void RegisterActivationKernels(KernelTable& kernels) {
  using enum SimdFunction;
  kernels.Add<LeakyRelu>("LeakyRelu", ElementwiseTraits(kFloatTypes));
  AddUnary<UnaryHints{1, kRelu}>(kernels, "Relu", kWideRealTypes,
                                 []<class T>(T x) { return IsNegative(x) ? T(0) : x; });
  AddUnary<UnaryHints{1, kRelu6}>(kernels, "Relu6", kWideRealTypes,
                                  []<class T>(T x) { return Smaller()(Larger()(x, T(0)), T(6)); });
  AddUnary<UnaryHints{2, kElu}>(kernels, "Elu", kFloatTypes, [](auto x) { return x < 0 ? std::expm1(x) : x; });
  AddUnary<UnaryHints{2, kSelu}>(kernels, "Selu", kFloatTypes, []<class T>(T x) {
    return x < 0 ? T(kSeluScaleTimesAlpha) * std::expm1(x) : T(kSeluScale) * x;
  });
  AddUnary<UnaryHints{2, kSigmoid, RangedFunction::kSigmoid}>(kernels, "Sigmoid", kFloatAndComplexTypes, Sigmoid());
  AddUnary<UnaryHints{5, kSoftplus}>(kernels, "Softplus", kFloatTypes,
                                     [](auto x) { return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x))); });
  AddUnary<UnaryHints{2, kSoftsign}>(kernels, "Softsign", kFloatTypes, [](auto x) { return x / (std::abs(x) + 1); });
  constexpr KernelTraits kFloat32{.types = {DType::kFloat32}};
  kernels.Add("_GeluTanh", MakeFusedActivation<kGeluTanh>, kFloat32);
  kernels.Add("_GeluErf", MakeFusedActivation<kGeluErf>, kFloat32);
  kernels.Add("_Swish", MakeFusedActivation<kSwish>, kFloat32);
  kernels.Add("_HardSwish", MakeFusedActivation<kHardSwish>, kFloat32);
  RegisterGradients(kernels);
}

}  // namespace tfmini

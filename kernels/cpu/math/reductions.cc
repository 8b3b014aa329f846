// The ops that reduce along axes.
#include <cmath>

#include "core/cast.h"
#include "kernels/cpu/math/broadcast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/matmul.h"
#include "kernels/cpu/math/reduce.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

// Reduces along the axes of input 1.
class AxisReducer {
 public:
  AxisReducer(const NodeView& node, Reduction reduction, DType dtype)
      : reducer_(reduction, dtype), keep_dims_(node.attrs.Bool("keep_dims")) {}

  Tensor Reduce(const KernelContext& context, const Tensor& x) const {
    const Tensor& axes = context.input(1);
    Shape reduced = FilledShape(x.rank(), 0);
    for (int64_t i = 0; i < axes.size(); ++i) reduced[NormalizeAxis(IntAt(axes, i), x.rank())] = 1;
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (reduced[axis] == 0 || keep_dims_) shape.push_back(reduced[axis] == 0 ? x.dim(axis) : 1);
    }
    return reducer_.Reduce(x, reduced, shape, context.arena());
  }

 private:
  Reducer reducer_;
  bool keep_dims_;
};

template <Reduction kReduction>
class Reduce : public Kernel {
 public:
  explicit Reduce(const NodeView& node) : reducer_(node, kReduction, node.input_types[0]) {}
  void Run(KernelContext& context) override { context.SetOutput(0, reducer_.Reduce(context, context.input(0))); }

 private:
  AxisReducer reducer_;
};

// Integers are summed in 64 bits.
DType SumType(DType dtype) { return IsInteger(dtype) && dtype != DType::kUInt64 ? DType::kInt64 : dtype; }

class Mean : public Kernel {
 public:
  explicit Mean(const NodeView& node)
      : sum_type_(SumType(node.input_types[0])), reducer_(node, Reduction::kSum, sum_type_) {}

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    Tensor mean = reducer_.Reduce(context, CastTensor(x, sum_type_, context.arena()));
    // With as many sums as elements, they are the input's memory and are the means already.
    if (mean.size() != x.size() && mean.size() != 0) Divide(mean, x.size() / mean.size());
    context.SetOutput(0, CastTensor(mean, x.dtype(), context.arena()));
  }

 private:
  static void Divide(Tensor& sums, int64_t count) {
    if (count == 0 && !IsFloat(sums.dtype())) return;  // Only real floats get a NaN.
    Dispatch(kFloatAndComplexTypes + TypeList<int64_t, uint64_t>(), sums.dtype(), [&]<class T>() {
      T* y = sums.data<T>();
      for (int64_t i = 0, n = sums.size(); i < n; ++i) y[i] /= static_cast<T>(count);
    });
  }

  DType sum_type_;
  AxisReducer reducer_;
};

Tensor SquaredMagnitudes(const Tensor& x, Arena* arena) {
  Tensor squares = AllocateTensor(x.dtype(), x.shape(), arena);
  ApplyBinary(MultiplyRows(x.dtype()), x, Conjugated(x), squares);
  return squares;
}

class EuclideanNorm : public Kernel {
 public:
  explicit EuclideanNorm(const NodeView& node)
      : sum_type_(SumType(node.input_types[0])), reducer_(node, Reduction::kSum, sum_type_) {}

  void Run(KernelContext& context) override {
    Arena* arena = context.arena();
    const DType dtype = context.output_type(0);
    Tensor y = reducer_.Reduce(context, SquaredMagnitudes(CastTensor(context.input(0), sum_type_, arena), arena));
    // The sum of integers wraps in their own type.
    if (IsInteger(dtype)) y = CastTensor(CastTensor(y, dtype, arena), DType::kFloat64, arena);
    TakeRoots(y);
    context.SetOutput(0, CastTensor(y, dtype, arena));
  }

 private:
  static void TakeRoots(Tensor& y) {
    using Root = decltype([](auto x) { return std::sqrt(x); });
    Dispatch(kFloatAndComplexTypes, y.dtype(), [&]<class T>() { ApplyUnary(UnaryLoop<Root, T>, 2, y, y); });
  }

  DType sum_type_;
  AxisReducer reducer_;
};

class L2Loss : public Kernel {
 public:
  explicit L2Loss(const NodeView& node) : reducer_(Reduction::kSum, node.input_types[0]) {}

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    Tensor& y = context.SetOutput(
        0, reducer_.Reduce(SquaredMagnitudes(x, context.arena()), FilledShape(x.rank(), 1), {}, context.arena()));
    Dispatch(kFloatTypes, y.dtype(), [&]<class T>() { *y.data<T>() /= 2; });
  }

 private:
  Reducer reducer_;
};

class BiasAddGrad : public Kernel {
 public:
  explicit BiasAddGrad(const NodeView& node) : reducer_(Reduction::kSum, node.input_types[0]) {
    node.attrs.Choice("data_format", {"NHWC"});
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    RequireMinRank(x, 2, "the gradient");
    Shape reduced = FilledShape(x.rank() - 1, 1);
    reduced.push_back(0);
    context.SetOutput(0, reducer_.Reduce(x, reduced, {x.dim(x.rank() - 1)}, context.arena()));
  }

 private:
  Reducer reducer_;
};

}  // namespace

void RegisterReductionKernels(KernelTable& kernels) {
  const KernelTraits numbers = ElementwiseTraits(kWideNumberTypes);
  const KernelTraits ordered = ElementwiseTraits(kQuantizedTypes | kRealTypes);
  kernels.Add<Reduce<Reduction::kSum>>("Sum", numbers);
  kernels.Add<Reduce<Reduction::kProduct>>("Prod", numbers);
  kernels.Add<Reduce<Reduction::kMin>>("Min", ordered);
  kernels.Add<Reduce<Reduction::kMax>>("Max", ordered);
  kernels.Add<Reduce<Reduction::kMin>>("All");
  kernels.Add<Reduce<Reduction::kMax>>("Any");
  kernels.Add<Mean>("Mean", ElementwiseTraits(kNumberTypes));
  kernels.Add<EuclideanNorm>("EuclideanNorm", ElementwiseTraits(kNumberTypes));
  kernels.Add<L2Loss>("L2Loss", ElementwiseTraits(kFloatTypes));
  kernels.Add<BiasAddGrad>("BiasAddGrad", numbers);
}

}  // namespace tfmini

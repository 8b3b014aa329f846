// Arithmetic on sparse tensors. Most of these line the values up, and leave the computing to a dense op.
#include <algorithm>
#include <cmath>

#include "core/cast.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/sparse/dense_op.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

Tensor Picked(const KernelContext& context, const Tensor& from, const Integers& picks) {
  Tensor picked = context.Scratch(from.dtype(), {std::ssize(picks)});
  TakeRows(from, picks, picked);
  return picked;
}

// SparseAdd, SparseSparseMaximum and SparseSparseMinimum.
class SparseWithSparse : public Kernel {
 public:
  explicit SparseWithSparse(const NodeView& node)
      : adds_(node.op == op::kSparseAdd),
        op_(DenseOp::Binary(node, adds_                                 ? op::kAddV2
                                  : node.op == op::kSparseSparseMaximum ? op::kMaximum
                                                                        : op::kMinimum)) {}

  void Run(KernelContext& context) override {
    const SparseTensor a(context, 0);
    const SparseTensor b(context, 3);
    if (a.shape != b.shape || a.rank() == 0)
      Fail("cannot combine sparse tensors of shapes {} and {}", a.shape, b.shape);
    Integers from_a;
    Integers from_b;
    for (int64_t i = 0, j = 0; i < a.size() || j < b.size();) {
      const auto order =
          i < a.size() && j < b.size() ? CompareIndices(a.index(i), b.index(j)) : (i == a.size()) <=> (j == b.size());
      from_a.push_back(std::is_lteq(order) ? i++ : kAbsent);
      from_b.push_back(std::is_gteq(order) ? j++ : kAbsent);
    }
    const Tensor values = op_(context, {Picked(context, a.values, from_a), Picked(context, b.values, from_b)});
    const Tensor wide = adds_ ? CastTensor(values, DType::kComplex128, context.arena()) : Tensor();
    const double threshold = adds_ ? ScalarReal(context.input(6), "thresh") : 0;
    Integers kept;
    Integers indices;
    for (int64_t i = 0; i < values.size(); ++i) {
      const bool is_sum = adds_ && from_a[i] != kAbsent && from_b[i] != kAbsent;
      if (is_sum && !(threshold <= std::abs(wide.data<Complex128>()[i]))) continue;
      kept.push_back(i);
      const auto index = from_a[i] != kAbsent ? a.index(from_a[i]) : b.index(from_b[i]);
      indices.insert(indices.end(), index.begin(), index.end());
    }
    SetIntegers(context, 0, indices, {std::ssize(kept), a.rank()});
    SetPicked(context, 1, values, kept);
    if (adds_) SetIntegers(context, 2, a.shape);
  }

 private:
  bool adds_;
  DenseOp op_;
};

class SparseTensorDenseAdd : public Kernel {
 public:
  explicit SparseTensorDenseAdd(const NodeView& node)
      : scatter_(node, op::kTensorScatterAdd, node.output_types[0],
                 {node.output_types[0], DType::kInt64, node.output_types[0]}) {}

  void Run(KernelContext& context) override {
    const SparseTensor a(context, 0);
    const Tensor& b = context.input(3);
    if (a.shape != b.shape()) Fail("the sparse tensor has shape {}, but the dense one has {}", a.shape, b.shape());
    a.RequireInBounds();
    context.SetOutput(0, a.size() == 0 ? b : scatter_(context, {b, a.indices, a.values}));
  }

 private:
  DenseOp scatter_;
};

// SparseDenseCwiseAdd, Mul and Div. Only the dense side broadcasts.
class SparseDenseCwise : public Kernel {
 public:
  explicit SparseDenseCwise(const NodeView& node)
      : op_(DenseOp::Binary(node, node.op == op::kSparseDenseCwiseAdd   ? op::kAddV2
                                  : node.op == op::kSparseDenseCwiseMul ? op::kMul
                                                                        : op::kDiv)) {}

  void Run(KernelContext& context) override {
    const SparseTensor sparse(context, 0);
    const Tensor& dense = context.input(3);
    if (sparse.rank() == 0 || BroadcastShapes(sparse.shape, dense.shape()) != sparse.shape) {
      Fail("the dense shape {} does not broadcast to the sparse shape {}", dense.shape(), sparse.shape);
    }
    sparse.RequireInBounds();
    const Shape aligned = Concatenated(FilledShape(sparse.rank() - dense.rank(), 1), dense.shape());
    Shape strides = RowMajorStrides(aligned);
    for (int axis = 0; axis < sparse.rank(); ++axis) {
      if (axis >= sparse.rank() - dense.rank() && aligned[axis] > sparse.shape[axis]) {
        Fail("the dense shape {} exceeds the sparse shape {}", dense.shape(), sparse.shape);
      }
      if (aligned[axis] == 1) strides[axis] = 0;
    }
    Integers picks(sparse.size());
    for (int64_t entry = 0; entry < sparse.size(); ++entry) picks[entry] = sparse.Offset(entry, strides);
    context.SetOutput(0, op_(context, {sparse.values, Picked(context, dense, picks)}));
  }

 private:
  DenseOp op_;
};

// SparseReduceSum and SparseReduceMax, and their forms with a sparse result. Absent entries take no part.
class SparseReduce : public Kernel {
 public:
  explicit SparseReduce(const NodeView& node)
      : keep_dims_(node.attrs.Bool("keep_dims")),
        op_(DenseOp::Segments(node,
                              node.op.IsAnyOf({op::kSparseReduceSum, op::kSparseReduceSumSparse})
                                  ? op::kUnsortedSegmentSum
                                  : op::kUnsortedSegmentMax,
                              node.input_types[1])) {}

  void Run(KernelContext& context) override {
    const SparseTensor sparse(context, 0);
    sparse.RequireInBounds();
    Shape is_kept = FilledShape(sparse.rank(), 1);
    for (const int64_t axis : ShapeFromTensor(context.input(3), "reduction_axes")) {
      is_kept[NormalizeAxis(axis, sparse.rank())] = 0;
    }
    Shape kept;
    Shape shape;
    for (int axis = 0; axis < sparse.rank(); ++axis) {
      if (is_kept[axis] != 0) kept.push_back(axis);
      if (is_kept[axis] != 0 || keep_dims_) shape.push_back(is_kept[axis] != 0 ? sparse.shape[axis] : 1);
    }
    Integers groups(sparse.size());
    Integers indices;
    int64_t count = 0;
    Shape previous;
    for (const int64_t entry : sparse.SortedBy(kept)) {
      Shape index;
      for (int axis = 0; axis < sparse.rank(); ++axis) {
        if (is_kept[axis] != 0 || keep_dims_) index.push_back(sparse.index(entry)[axis] * is_kept[axis]);
      }
      if (count == 0 || index != previous) {
        indices.insert(indices.end(), index.begin(), index.end());
        previous = index;
        ++count;
      }
      groups[entry] = count - 1;
    }
    const Tensor values = op_.BySegment(context, sparse.values, groups, count);
    if (context.num_outputs() == 1) return SetDense(context, indices, values, shape);
    SetIntegers(context, 0, indices, {count, shape.rank()});
    context.SetOutput(1, values);
    SetIntegers(context, 2, shape);
  }

 private:
  static void SetDense(KernelContext& context, const Integers& indices, const Tensor& values, const Shape& shape) {
    Tensor& out = context.Allocate(0, shape);
    ZeroElements(out);
    const int64_t* position = indices.data();
    for (int64_t i = 0; i < values.size(); ++i) {
      int64_t offset = 0;
      for (const int64_t dim : shape) offset = offset * dim + *position++;
      CopyElements(values, i, out, offset, 1);
    }
  }

  bool keep_dims_;
  DenseOp op_;
};

// As in TensorFlow, the results come in row-major order, whatever the order of the input.
void SparseSoftmax(KernelContext& context) {
  const SparseTensor sparse(context, 0);
  if (sparse.rank() < 2) Fail("the sparse tensor must have rank 2 or more, but has shape {}", sparse.shape);
  const Integers order = sparse.Sorted();
  const auto row = [&](int64_t i) { return sparse.index(order[i]).first(sparse.rank() - 1); };
  Tensor wide = CastTensor(Picked(context, sparse.values, order), DType::kFloat64, context.arena());
  for (int64_t first = 0, last = 0; first < sparse.size(); first = last) {
    while (last < sparse.size() && std::is_eq(CompareIndices(row(first), row(last)))) ++last;
    const std::span<double> values(wide.data<double>() + first, last - first);
    const double largest = std::ranges::max(values);
    double sum = 0;
    for (double& value : values) sum += value = std::exp(value - largest);
    for (double& value : values) value /= sum;
  }
  context.SetOutput(0, CastTensor(wide, context.output_type(0), context.arena()));
}

class SparseTensorDenseMatMul : public Kernel {
 public:
  explicit SparseTensorDenseMatMul(const NodeView& node)
      : adjoint_a_(node.attrs.Bool("adjoint_a")), adjoint_b_(node.attrs.Bool("adjoint_b")) {}

  static constexpr auto kTypes = kFloatTypes + kComplexTypes + TypeList<int32_t>();

  void Run(KernelContext& context) override {
    const SparseTensor a(context, 0);
    RequireRank(context.input(3), 2, "b");
    const Tensor b = adjoint_b_ ? Transposed(context.input(3), {1, 0}, context.arena()) : context.input(3);
    if (a.rank() != 2 || a.shape[adjoint_a_ ? 0 : 1] != b.dim(0)) {
      Fail("cannot multiply {} by {} with adjoint_a = {} and adjoint_b = {}", a.shape, context.input(3).shape(),
           adjoint_a_, adjoint_b_);
    }
    Tensor& out = context.Allocate(0, {a.shape[adjoint_a_ ? 1 : 0], b.dim(1)});
    ZeroElements(out);
    if (out.size() == 0 || b.size() == 0) return;
    a.RequireInBounds();
    Dispatch(kTypes, out.dtype(),
             [&]<class T>() { Accumulate<std::conditional_t<std::is_integral_v<T>, uint32_t, T>>(a, b, out); });
  }

 private:
  template <class T>
  static T Conjugated(T value, bool wanted) {
    if constexpr (IsComplex(kDTypeOf<T>)) return wanted ? std::conj(value) : value;
    return value;
  }

  template <class T>
  void Accumulate(const SparseTensor& a, const Tensor& b, Tensor& out) const {
    const int64_t width = b.dim(1);
    for (int64_t entry = 0; entry < a.size(); ++entry) {
      const T factor = Conjugated(static_cast<const T*>(a.values.raw_data())[entry], adjoint_a_);
      const T* from = static_cast<const T*>(b.raw_data()) + a.index(entry)[adjoint_a_ ? 0 : 1] * width;
      T* to = static_cast<T*>(out.raw_data()) + a.index(entry)[adjoint_a_ ? 1 : 0] * width;
      for (int64_t i = 0; i < width; ++i) to[i] += factor * Conjugated(from[i], adjoint_b_);
    }
  }

  bool adjoint_a_;
  bool adjoint_b_;
};

}  // namespace

void RegisterSparseArithmeticKernels(KernelTable& kernels) {
  const KernelTraits numbers = {.types = kNumberTypes + kHalfTypes};
  const KernelTraits reals = {.types = kRealTypes + kHalfTypes};
  kernels.Add<SparseWithSparse>("SparseAdd", numbers);
  for (const char* op : {"SparseSparseMaximum", "SparseSparseMinimum"}) kernels.Add<SparseWithSparse>(op, reals);
  kernels.Add<SparseTensorDenseAdd>("SparseTensorDenseAdd", numbers);
  for (const char* op : {"SparseDenseCwiseAdd", "SparseDenseCwiseDiv", "SparseDenseCwiseMul"}) {
    kernels.Add<SparseDenseCwise>(op, reals);
  }
  for (const char* op : {"SparseReduceSum", "SparseReduceSumSparse"}) kernels.Add<SparseReduce>(op, numbers);
  for (const char* op : {"SparseReduceMax", "SparseReduceMaxSparse"}) kernels.Add<SparseReduce>(op, reals);
  kernels.Add("SparseSoftmax", SparseSoftmax, {.types = kFloatTypes + kHalfTypes});
  kernels.Add<SparseTensorDenseMatMul>("SparseTensorDenseMatMul",
                                       {.types = SparseTensorDenseMatMul::kTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini

// Kernels that rearrange the entries of sparse tensors without computing on their values.
#include <algorithm>
#include <utility>

#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"

namespace tfmini {
namespace {

// Sets outputs 0 and 1.
void SetInOrder(KernelContext& context, const SparseTensor& sparse) {
  const Integers order = sparse.Sorted();
  TakeRows(sparse.indices, order, context.Allocate(0, sparse.indices.shape()));
  SetPicked(context, 1, sparse.values, order);
}

class SparseToDense : public Kernel {
 public:
  explicit SparseToDense(const NodeView& node) : validate_(node.attrs.Bool("validate_indices")) {}

  void Run(KernelContext& context) override {
    const Tensor& indices = context.input(0);
    if (indices.rank() > 2) Fail("sparse_indices must have rank 2 or less, but has shape {}", indices.shape());
    RequireRank(context.input(3), 0, "default_value");
    const int64_t count = indices.rank() > 0 ? indices.dim(0) : 1;
    const Tensor& values = context.input(2);
    const SparseTensor sparse(ViewOf(indices, {count, indices.rank() > 1 ? indices.dim(1) : 1}),
                              values.rank() == 0 ? Broadcasted(values, {count}, context.arena()) : values,
                              context.input(1));
    sparse.RequireInBounds();
    if (validate_) sparse.RequireOrdered();
    Tensor& out = context.Allocate(0, sparse.shape);
    FillElements(context.input(3), 0, out, 0, out.size());
    const Shape strides = RowMajorStrides(sparse.shape);
    for (int64_t i = 0; i < count; ++i) CopyElements(sparse.values, i, out, sparse.Offset(i, strides), 1);
  }

 private:
  bool validate_;
};

Shape ResolvedShape(const Shape& wanted, const Shape& from) {
  Shape shape = wanted;
  int64_t* unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) {
    *unknown = 1;
    const int64_t known = shape.num_elements();
    if (known == 0) Fail("the unknown size in {} cannot be inferred beside a size of 0", wanted);
    *unknown = from.num_elements() / known;
  }
  if (shape.num_elements() != from.num_elements()) Fail("cannot reshape {} to {}", from, wanted);
  return shape;
}

void SparseReshape(KernelContext& context) {
  const Tensor& indices = context.input(0);
  RequireRank(indices, 2, "input_indices");
  RequireRank(context.input(2), 1, "new_shape");
  const SparseTensor sparse(indices, context.Scratch(DType::kBool, {indices.dim(0)}), context.input(1));
  const Shape shape = ResolvedShape(ShapeFromTensor(context.input(2), "new_shape"), sparse.shape);
  SetIntegers(context, 1, shape);
  if (shape == sparse.shape) {
    context.SetOutput(0, indices);
    return;
  }
  if (sparse.size() > 0 && shape.num_elements() == 0) Fail("shape {} cannot hold {} values", shape, sparse.size());
  const Shape from = RowMajorStrides(sparse.shape);
  const Shape to = RowMajorStrides(shape);
  int64_t* out = context.Allocate(0, {sparse.size(), shape.rank()}).data<int64_t>();
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    int64_t offset = sparse.Offset(entry, from);
    for (const int64_t stride : to) {
      *out++ = offset / stride;
      offset %= stride;
    }
  }
}

// Groups the entries by row, in their order, and adds one to each row that has none. `index_shape` is that of one
// entry's index.
void FillEmptyRows(KernelContext& context, const SparseTensor& sparse, const Shape& index_shape) {
  RequireRank(context.input(3), 0, "default_value");
  if (sparse.rank() == 0) Fail("the dense shape must not be empty");
  const int64_t rows = sparse.shape[0];
  bool* is_empty = context.Allocate(2, {rows}).data<bool>();
  Tensor cursors = context.Scratch(DType::kInt64, {rows});
  ZeroElements(cursors);
  int64_t* cursor = cursors.data<int64_t>();
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    const int64_t row = sparse.index(entry)[0];
    if (row < 0 || row >= rows) Fail("entry {} lies in row {}, outside [0, {})", entry, row, rows);
    ++cursor[row];
  }
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    is_empty[row] = cursor[row] == 0;
    total += std::max<int64_t>(std::exchange(cursor[row], total), 1);
  }
  Tensor& indices = context.Allocate(0, Concatenated({total}, index_shape));
  int64_t* places = context.Allocate(3, {sparse.size()}).data<int64_t>();
  Integers picks(total, kAbsent);
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    places[entry] = cursor[sparse.index(entry)[0]]++;
    picks[places[entry]] = entry;
  }
  TakeRows(sparse.indices, picks, indices);
  for (int64_t row = 0; row < rows; ++row) {
    if (is_empty[row]) indices.data<int64_t>()[cursor[row] * sparse.rank()] = row;
  }
  SetPicked(context, 1, sparse.values, picks, context.input(3));
}

void SparseFillEmptyRows(KernelContext& context) {
  const SparseTensor sparse(context, 0);
  FillEmptyRows(context, sparse, {sparse.rank()});
}

void RaggedFillEmptyRows(KernelContext& context) {
  const Tensor& row_ids = context.input(0);
  RequireRank(row_ids, 1, "value_rowids");
  RequireRank(context.input(2), 0, "nrows");
  FillEmptyRows(context, {ViewOf(row_ids, {row_ids.size(), 1}), context.input(1), ViewOf(context.input(2), {1})}, {});
}

void SparseReorder(KernelContext& context) { SetInOrder(context, {context, 0}); }

class SparseConcat : public Kernel {
 public:
  explicit SparseConcat(const NodeView& node) : axis_(node.attrs.Int("concat_dim")) {}

  void Run(KernelContext& context) override {
    const int count = context.num_inputs() / 3;
    std::vector<SparseTensor> parts;
    int64_t total = 0;
    for (int i = 0; i < count; ++i) {
      total += parts.emplace_back(context.input(i), context.input(count + i), context.input(2 * count + i)).size();
    }
    const int rank = parts[0].rank();
    const int axis = NormalizeAxis(axis_, rank, "concat_dim");
    SparseTensor whole(context.Scratch(DType::kInt64, {total, rank}), context.Scratch(context.output_type(1), {total}),
                       context.input(2 * count));
    whole.shape[axis] = 0;
    int64_t done = 0;
    for (const SparseTensor& part : parts) {
      if (part.rank() != rank || WithAxisRemoved(part.shape, axis) != WithAxisRemoved(whole.shape, axis)) {
        Fail("shapes {} and {} differ outside axis {}", parts[0].shape, part.shape, axis);
      }
      CopyElements(part.values, 0, whole.values, done, part.size());
      CopyElements(part.indices, 0, whole.indices, done * rank, part.indices.size());
      for (int64_t i = 0; i < part.size(); ++i, ++done) {
        int64_t& position = whole.indices.data<int64_t>()[done * rank + axis];
        position = CheckedAdd(position, whole.shape[axis]);
      }
      whole.shape[axis] = CheckedAdd(whole.shape[axis], part.shape[axis]);
    }
    SetInOrder(context, whole);
    SetIntegers(context, 2, whole.shape);
  }

 private:
  int64_t axis_;
};

// Sets outputs `first`, `first + step` and `first + 2 * step` to the entries in a box, counted from its corner.
void SetBox(KernelContext& context, int first, int step, const SparseTensor& sparse, const Shape& start,
            const Shape& extent) {
  Integers picks;
  Integers indices;
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    const auto index = sparse.index(entry);
    int axis = 0;
    while (axis < sparse.rank() && index[axis] >= start[axis] && index[axis] - start[axis] < extent[axis]) ++axis;
    if (axis < sparse.rank()) continue;
    picks.push_back(entry);
    for (axis = 0; axis < sparse.rank(); ++axis) indices.push_back(index[axis] - start[axis]);
  }
  SetIntegers(context, first, indices, {std::ssize(picks), sparse.rank()});
  SetPicked(context, first + step, sparse.values, picks);
  SetIntegers(context, first + 2 * step, extent);
}

void SparseSlice(KernelContext& context) {
  const SparseTensor sparse(context, 0);
  if (context.input(3).shape() != Shape{sparse.rank()} || context.input(4).shape() != Shape{sparse.rank()}) {
    Fail("start and size need {} numbers each, but have shapes {} and {}", sparse.rank(), context.input(3).shape(),
         context.input(4).shape());
  }
  const Shape start = ShapeFromTensor(context.input(3), "start");
  Shape extent = ShapeFromTensor(context.input(4), "size");
  for (int axis = 0; axis < sparse.rank(); ++axis) {
    if (start[axis] < 0 || extent[axis] < 0) {
      Fail("start {} and size {} of axis {} must not be negative", start[axis], extent[axis], axis);
    }
    extent[axis] = std::clamp<int64_t>(sparse.shape[axis] - start[axis], 0, extent[axis]);
  }
  SetBox(context, 0, 1, sparse, start, extent);
}

// The first parts are one longer where the size does not divide evenly.
void SparseSplit(KernelContext& context) {
  const SparseTensor sparse(context, 1);
  const int axis = NormalizeAxis(ScalarInt(context.input(0), "split_dim"), sparse.rank(), "split_dim");
  const int parts = context.num_outputs() / 3;
  const int64_t size = sparse.shape[axis];
  if (parts > size) Fail("cannot split axis {} of {} into {} parts", axis, sparse.shape, parts);
  sparse.RequireInBounds();
  Shape start = FilledShape(sparse.rank(), 0);
  Shape extent = sparse.shape;
  for (int part = 0; part < parts; ++part) {
    extent[axis] = size / parts + (part < size % parts ? 1 : 0);
    SetBox(context, part, parts, sparse, start, extent);
    start[axis] += extent[axis];
  }
}

}  // namespace

void RegisterSparseLayoutKernels(KernelTable& kernels) {
  kernels.Add<SparseToDense>("SparseToDense");
  kernels.Add("SparseReshape", SparseReshape);
  kernels.Add("SparseFillEmptyRows", SparseFillEmptyRows);
  kernels.Add("RaggedFillEmptyRows", RaggedFillEmptyRows);
  kernels.Add("SparseReorder", SparseReorder);
  kernels.Add<SparseConcat>("SparseConcat");
  kernels.Add("SparseSlice", SparseSlice);
  kernels.Add("SparseSplit", SparseSplit);
}

}  // namespace tfmini

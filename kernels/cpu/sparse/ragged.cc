// Ragged tensors: values, and for each level of nesting the bounds of its rows.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"

namespace tfmini {
namespace {

Shape InnerShape(const Tensor& values) { return SubShape(values.shape(), 1, values.rank()); }

// Row ids must rise and lie below `rows`.
Integers SplitsFromRowIds(const Tensor& row_ids, int64_t rows) {
  RequireRank(row_ids, 1, "value_rowids");
  CheckedByteSize(DType::kInt64, {rows});
  Integers splits(rows + 1);
  int64_t previous = 0;
  for (const int64_t row : IntsFromTensor(row_ids)) {
    if (row < previous || row >= rows) Fail("row id {} is outside [{}, {})", row, previous, rows);
    ++splits[row + 1];
    previous = row;
  }
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return splits;
}

class RaggedTensorToTensor : public Kernel {
 public:
  explicit RaggedTensorToTensor(const NodeView& node) {
    const std::vector<std::string>& kinds = node.attrs.Strings("row_partition_types");
    has_row_count_ = !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE";
    for (size_t i = has_row_count_ ? 1 : 0; i < kinds.size(); ++i) {
      by_ids_.push_back(i > 0 && kinds[i] == "VALUE_ROWIDS");
      if (!by_ids_.back() && kinds[i] != "ROW_SPLITS") Fail("row partition {} cannot be of type '{}'", i, kinds[i]);
    }
    if (by_ids_.empty() || kinds.size() + kFirstPartition != node.input_types.size()) {
      Fail("row_partition_types {} does not describe {} partitions", node.attrs.Find("row_partition_types")->ToString(),
           node.input_types.size() - kFirstPartition);
    }
  }

  void Run(KernelContext& context) override {
    const Tensor& values = context.input(1);
    RequireMinRank(values, 1, "the values");
    const std::vector<Integers> nested = ReadPartitions(context);
    const Shape shape = OutputShape(context, nested);
    const Shape inner = InnerShape(values);
    const Tensor padding = Broadcasted(context.input(2), inner, context.arena());
    Tensor& out = context.Allocate(0, shape);
    if (out.size() == 0) return;
    // The row of the current level that each cell of the output, down to that level, shows.
    Integers cells(shape[0], kAbsent);
    std::iota(cells.begin(), cells.begin() + std::min(shape[0], std::ssize(nested[0]) - 1), 0);
    for (int level = 0; level < std::ssize(nested); ++level) {
      const Integers& splits = nested[level];
      const int64_t width = shape[level + 1];
      Integers finer(cells.size() * width, kAbsent);
      for (int64_t i = 0; i < std::ssize(cells); ++i) {
        if (cells[i] == kAbsent) continue;
        const auto first = finer.begin() + i * width;
        std::iota(first, first + std::min(width, splits[cells[i] + 1] - splits[cells[i]]), splits[cells[i]]);
      }
      cells = std::move(finer);
    }
    TakeRows(values, cells, out, padding);
  }

 private:
  static constexpr int kFirstPartition = 3;

  std::vector<Integers> ReadPartitions(const KernelContext& context) const {
    const int first = kFirstPartition + (has_row_count_ ? 1 : 0);
    const int levels = context.num_inputs() - first;
    const auto rows_of = [&](int level) {
      if (level == levels) return context.input(1).dim(0);
      return context.input(first + level).size() - 1;
    };
    std::vector<Integers> nested;
    int64_t rows = has_row_count_ ? ScalarInt(context.input(kFirstPartition), "the number of rows") : rows_of(0);
    for (int level = 0; level < levels; ++level) {
      const Tensor& partition = context.input(first + level);
      const bool next_by_ids = level + 1 < levels && by_ids_[level + 1];
      if (by_ids_[level]) {
        nested.push_back(SplitsFromRowIds(partition, rows));
      } else {
        const bool open = next_by_ids && partition.size() > 0;
        nested.push_back(RowSplits(partition, open ? IntAt(partition, partition.size() - 1) : rows_of(level + 1)));
      }
      if (std::ssize(nested.back()) - 1 != rows)
        Fail("level {} has {} rows, not {}", level, nested.back().size() - 1, rows);
      rows = nested.back().back();
    }
    if (rows != rows_of(levels)) Fail("the partitions describe {} values, but there are {}", rows, rows_of(levels));
    return nested;
  }

  // The wanted shape, with the bounding box's sizes for those that it leaves open.
  static Shape OutputShape(const KernelContext& context, const std::vector<Integers>& nested) {
    Shape shape = {std::ssize(nested[0]) - 1};
    for (const Integers& splits : nested) {
      int64_t widest = 0;
      for (size_t row = 1; row < splits.size(); ++row) widest = std::max(widest, splits[row] - splits[row - 1]);
      shape.push_back(widest);
    }
    const int outer_rank = shape.rank();
    shape = Concatenated(shape, InnerShape(context.input(1)));
    if (context.input(0).rank() == 0 && IntAt(context.input(0), 0) == -1) return shape;
    const Shape wanted = ShapeFromTensor(context.input(0), "shape");
    bool fits = wanted.rank() == shape.rank();
    for (int axis = 0; fits && axis < shape.rank(); ++axis) {
      fits = wanted[axis] == -1 || (axis < outer_rank ? wanted[axis] >= 0 : wanted[axis] == shape[axis]);
      if (fits && wanted[axis] >= 0) shape[axis] = wanted[axis];
    }
    if (!fits) Fail("a ragged tensor of bounding shape {} cannot take the shape {}", shape, wanted);
    return shape;
  }

  bool has_row_count_;
  std::vector<bool> by_ids_;
};

void RaggedTensorToSparse(KernelContext& context) {
  const int levels = context.num_inputs() - 1;
  const Tensor& values = context.input(levels);
  const std::vector<Integers> nested = NestedRowSplits(context, 0, levels, values);
  const Shape inner = InnerShape(values);
  Shape shape = Concatenated(FilledShape(levels + 1, 0), inner);
  shape[0] = std::ssize(nested[0]) - 1;
  std::vector<Integers> parents;
  for (int level = 0; level < levels; ++level) {
    const Integers& splits = nested[level];
    for (size_t i = 1; i < splits.size(); ++i) shape[level + 1] = std::max(shape[level + 1], splits[i] - splits[i - 1]);
    if (values.size() > 0) parents.push_back(RowIds(splits));
  }
  int64_t* out = context.Allocate(0, {values.size(), shape.rank()}).data<int64_t>();
  Shape index = FilledShape(shape.rank(), 0);
  const int64_t width = inner.num_elements();
  for (int64_t value = 0; value * width < values.size(); ++value) {
    index[0] = value;
    for (int level = levels - 1; level >= 0; --level) {
      const int64_t parent = parents[level][index[0]];
      index[level + 1] = index[0] - nested[level][parent];
      index[0] = parent;
    }
    for (int64_t i = 0; i < width; ++i) {
      out = std::ranges::copy(index, out).out;
      Advance({index.begin() + levels + 1, index.end()}, inner);
    }
  }
  context.SetOutput(1, ViewOf(values, {values.size()}));
  SetIntegers(context, 2, shape);
}

template <class T>
int64_t RangeSize(T start, T limit, T delta) {
  if (delta == 0) Fail("delta must not be 0");
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](uint64_t from, uint64_t to, bool rising) { return rising ? to - from : from - to; };
    const uint64_t steps = (distance(start, limit, delta > 0) - 1) / distance(0, delta, delta > 0);
    if (steps < uint64_t{1} << 62) return static_cast<int64_t>(steps) + 1;
  } else {
    const T count = std::ceil(std::abs((limit - start) / delta));
    if (count < 0x1p62) return static_cast<int64_t>(count);
  }
  Fail("the range from {} to {} by {} is too long", start, limit, delta);
}

void RaggedRange(KernelContext& context) {
  int64_t rows = kAbsent;
  for (int i = 0; i < 3; ++i) {
    const Tensor& bound = context.input(i);
    if (bound.rank() == 1 && rows == kAbsent) rows = bound.size();
    if (bound.rank() == 0 || bound.shape() == Shape{rows}) continue;
    Fail("starts, limits and deltas must be scalars or vectors of one length, but have shapes {}, {} and {}",
         context.input(0).shape(), context.input(1).shape(), context.input(2).shape());
  }
  if (rows == kAbsent) rows = 1;
  Dispatch(kFloatTypes + kIndexTypes, context.output_type(1), [&]<class T>() {
    const auto at = [&](int i, int64_t row) { return context.input(i).data<T>()[row * context.input(i).rank()]; };
    Integers splits(rows + 1);
    for (int64_t row = 0; row < rows; ++row) {
      splits[row + 1] = CheckedAdd(splits[row], RangeSize(at(0, row), at(1, row), at(2, row)));
    }
    SetIntegers(context, 0, splits);
    T* out = context.Allocate(1, {splits.back()}).data<T>();
    for (int64_t row = 0; row < rows; ++row) {
      const T delta = at(2, row);
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i)
        out[i] = i == splits[row] ? at(0, row) : out[i - 1] + delta;
    }
  });
}

void RaggedGather(KernelContext& context) {
  const int levels = context.num_inputs() - 2;
  const Tensor& values = context.input(levels);
  const Tensor& indices = context.input(levels + 1);
  const std::vector<Integers> nested = NestedRowSplits(context, 0, levels, values);
  if (context.num_outputs() != levels + indices.rank()) {
    Fail("indices of shape {} do not give OUTPUT_RAGGED_RANK {}", indices.shape(), context.num_outputs() - 1);
  }
  Integers picks = IntsFromTensor(indices);
  const int64_t rows = std::ssize(nested[0]) - 1;
  for (const int64_t row : picks) {
    if (row < 0 || row >= rows) Fail("index {} is outside [0, {})", row, rows);
  }
  int output = 0;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    Tensor& splits = context.Allocate(output++, {DimProduct(indices.shape(), 0, axis) + 1});
    for (int64_t i = 0; i < splits.size(); ++i) SetIntAt(splits, i, i * indices.dim(axis));
  }
  for (int level = 0; level < levels; ++level) {
    const Integers& from = nested[level];
    Integers splits = {0};
    for (const int64_t row : picks) splits.push_back(CheckedAdd(splits.back(), from[row + 1] - from[row]));
    CheckedByteSize(DType::kInt64, {splits.back()});
    Integers finer(splits.back());
    for (size_t i = 0; i < picks.size(); ++i) {
      std::iota(finer.begin() + splits[i], finer.begin() + splits[i + 1], from[picks[i]]);
    }
    picks = std::move(finer);
    // A scalar index takes one row out of the outermost level.
    if (level > 0 || indices.rank() > 0) SetIntegers(context, output++, splits);
  }
  TakeRows(values, picks, context.Allocate(output, Concatenated({std::ssize(picks)}, InnerShape(values))));
}

}  // namespace

void RegisterRaggedKernels(KernelTable& kernels) {
  kernels.Add<RaggedTensorToTensor>("RaggedTensorToTensor");
  kernels.Add("RaggedTensorToSparse", RaggedTensorToSparse);
  kernels.Add("RaggedRange", RaggedRange, {.types = kFloatTypes + kIndexTypes});
  kernels.Add("RaggedGather", RaggedGather);
}

}  // namespace tfmini

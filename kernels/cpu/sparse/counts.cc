// Kernels that count how often each value occurs in each row.
#include <algorithm>

#include "core/cast.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/sparse/dense_op.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

struct Occurrences {
  Shape outer;  // The number of rows, or nothing for a vector.
  Integers rows;
  Integers values;
};

// The op's name tells whether the input is dense, sparse or ragged. The last input holds the weights.
class Counter : public Kernel {
 public:
  explicit Counter(const NodeView& node)
      : dense_(node.op.IsAnyOf({op::kDenseBincount, op::kDenseCountSparseOutput})),
        ragged_(node.op.IsAnyOf({op::kRaggedBincount, op::kRaggedCountSparseOutput})),
        binary_(node.attrs.Bool("binary_output")),
        sum_(DenseOp::Segments(node, op::kUnsortedSegmentSum, node.input_types.back())) {}

 protected:
  Occurrences Read(const KernelContext& context) const {
    const Tensor& values = context.input(dense_ ? 0 : 1);
    if (Weights(context).size() != 0 && Weights(context).shape() != values.shape()) {
      Fail("the weights have shape {}, but the values have {}", Weights(context).shape(), values.shape());
    }
    Occurrences found{{}, Integers(values.size()), IntsFromTensor(values)};
    for (const int64_t value : found.values) {
      if (value < 0) Fail("the value {} is negative", value);
    }
    if (ragged_) {
      const Integers splits = RowSplits(context.input(0), values.size());
      found.outer = {std::ssize(splits) - 1};
      found.rows = RowIds(splits);
    } else if (dense_) {
      if (values.rank() != 1 && values.rank() != 2)
        Fail("the values must have rank 1 or 2, not shape {}", values.shape());
      found.outer = SubShape(values.shape(), 0, values.rank() - 1);
      for (int64_t i = 0; i < values.size(); ++i) found.rows[i] = i / values.dim(values.rank() - 1);
    } else {
      const SparseTensor sparse(context, 0);
      sparse.RequireInBounds();
      if (sparse.rank() == 0) Fail("the dense shape must not be empty");
      if (sparse.rank() == 1) return found;
      found.outer = {sparse.shape[0]};
      for (int64_t i = 0; i < values.size(); ++i) found.rows[i] = sparse.index(i)[0];
    }
    return found;
  }

  // The totals of `count` cells, given the cell of each value or kAbsent.
  Tensor Totals(const KernelContext& context, Integers cells, int64_t count) {
    if (binary_) {
      std::ranges::sort(cells);
      cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
    }
    const Tensor& weights = Weights(context);
    const Shape flat = {std::ssize(cells)};
    if (!binary_ && weights.size() != 0) return sum_.BySegment(context, ViewOf(weights, flat), cells, count);
    const Tensor one = CastTensor(Tensor::Scalar(1), weights.dtype());
    return sum_.BySegment(context, Broadcasted(one, flat, context.arena()), cells, count);
  }

 private:
  static const Tensor& Weights(const KernelContext& context) { return context.input(context.num_inputs() - 1); }

  bool dense_;
  bool ragged_;
  bool binary_;
  DenseOp sum_;
};

class Bincount : public Counter {
 public:
  using Counter::Counter;

  void Run(KernelContext& context) override {
    const Tensor& size = context.input(context.num_inputs() - 2);
    RequireRank(size, 0, "size");
    const int64_t bins = IntAt(size, 0);
    auto [outer, cells, values] = Read(context);
    const Shape shape = Concatenated(outer, {bins});
    const int64_t count = shape.num_elements();
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = values[i] < bins ? cells[i] * bins + values[i] : kAbsent;
    context.SetOutput(0, ViewOf(Totals(context, std::move(cells), count), shape));
  }
};

class CountSparseOutput : public Counter {
 public:
  explicit CountSparseOutput(const NodeView& node)
      : Counter(node), least_(node.attrs.Int("minlength")), most_(node.attrs.Int("maxlength")) {}

  void Run(KernelContext& context) override {
    const Occurrences found = Read(context);
    const auto key = [&found](int64_t i) { return std::pair(found.rows[i], found.values[i]); };
    Integers cells(found.values.size(), kAbsent);
    Integers indices;
    int64_t count = 0;
    int64_t largest = 0;
    int64_t previous = 0;
    for (const int64_t i : StableOrder(std::ssize(cells), [&key](int64_t a, int64_t b) { return key(a) < key(b); })) {
      if (most_ >= 0 && found.values[i] >= most_) continue;
      if (count == 0 || key(i) != key(previous)) {
        if (found.outer.rank() > 0) indices.push_back(found.rows[i]);
        indices.push_back(found.values[i]);
        largest = std::max(largest, found.values[i]);
        previous = i;
        ++count;
      }
      cells[i] = count - 1;
    }
    SetIntegers(context, 0, indices, {count, found.outer.rank() + 1});
    context.SetOutput(1, Totals(context, std::move(cells), count));
    SetIntegers(context, 2, Concatenated(found.outer, {most_ >= 0 ? most_ : std::max(CheckedAdd(largest, 1), least_)}));
  }

 private:
  int64_t least_;
  int64_t most_;
};

}  // namespace

void RegisterCountKernels(KernelTable& kernels) {
  for (const char* op : {"SparseBincount", "RaggedBincount"})
    kernels.Add<Bincount>(op, {.types = kNumberTypes + kHalfTypes});
  for (const char* op : {"DenseCountSparseOutput", "SparseCountSparseOutput", "RaggedCountSparseOutput"}) {
    kernels.Add<CountSparseOutput>(op, {.types = kIndexTypes});
  }
}

}  // namespace tfmini

// Feature crosses: for each row, every combination of one value from each column, joined or hashed.
#include <algorithm>
#include <limits>
#include <optional>

#include "core/text_memory.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"
#include "kernels/cpu/text/hashing.h"

namespace tfmini {
namespace {

struct Column {
  Tensor values;  // Strings or int64.
  Integers splits;
  bool is_sparse = false;
};

Column DenseColumn(const Tensor& values) {
  RequireRank(values, 2, "a dense column");
  CheckedByteSize(DType::kInt64, {values.dim(0)});
  Column column{values, Integers(values.dim(0) + 1)};
  for (int64_t row = 0; row <= values.dim(0); ++row) column.splits[row] = row * values.dim(1);
  return column;
}

Column SparseColumn(const SparseTensor& sparse) {
  if (sparse.rank() != 2) Fail("a sparse column must have rank 2, but has shape {}", sparse.shape);
  CheckedByteSize(DType::kInt64, {sparse.shape[0]});
  Column column{sparse.values, {0}, true};
  int64_t entry = 0;
  for (int64_t row = 0; row < sparse.shape[0]; ++row) {
    while (entry < sparse.size() && sparse.index(entry)[0] == row) ++entry;
    column.splits.push_back(entry);
  }
  if (entry < sparse.size()) {
    Fail("entry {} lies in row {}, which is out of order or outside {}", entry, sparse.index(entry)[0], sparse.shape);
  }
  return column;
}

Integers CrossSplits(const std::vector<Column>& columns) {
  Integers splits(columns.empty() ? 1 : columns[0].splits.size());
  for (const Column& column : columns) {
    if (column.splits.size() == splits.size()) continue;
    Fail("one column has {} rows, and another {}", splits.size() - 1, column.splits.size() - 1);
  }
  for (size_t row = 1; row < splits.size(); ++row) {
    int64_t count = 1;
    for (const Column& column : columns) count = CheckedMul(count, column.splits[row] - column.splits[row - 1]);
    splits[row] = CheckedAdd(splits[row - 1], count);
  }
  return splits;
}

// How the values of one combination become a result.
struct Crosser {
  std::string separator = "_X_";
  int64_t buckets = 0;
  std::optional<uint64_t> seed;  // Without one, the first value's hash starts the chain.
  std::optional<std::array<uint64_t, 2>> key;

  // Without a seed, TensorFlow hashes the low four bytes of an integer, unless it is dense and there is no key.
  uint64_t HashOf(const Column& column, int64_t position) const {
    std::string_view bytes;
    if (column.values.dtype() == DType::kString) {
      bytes = column.values.data<std::string>()[position];
    } else {
      const int64_t& number = column.values.data<int64_t>()[position];
      if (seed || (!column.is_sparse && !key)) return number;
      bytes = {reinterpret_cast<const char*>(&number), 4};
    }
    return key ? KeyedHash(*key, bytes) : Fingerprint64(bytes);
  }

  // Fills `out` with the crosses of all rows. The last column varies fastest.
  void Fill(const std::vector<Column>& columns, const Integers& splits, Tensor& out) const {
    if (buckets < 0) Fail("num_buckets is {}, which is negative", buckets);
    const uint64_t modulus = buckets > 0 ? buckets : std::numeric_limits<int64_t>::max();
    const bool joins = out.dtype() == DType::kString;
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      Shape counts;
      for (const Column& column : columns) counts.push_back(column.splits[row + 1] - column.splits[row]);
      Shape choice = FilledShape(counts.rank(), 0);
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i, Advance(choice, counts)) {
        std::optional<uint64_t> hash = seed;
        for (int c = 0; c < counts.rank(); ++c) {
          const int64_t position = columns[c].splits[row] + choice[c];
          if (joins) {
            out.data<std::string>()[i] += (c > 0 ? separator : "") + ElementToString(columns[c].values, position);
          } else {
            const uint64_t next = HashOf(columns[c], position);
            hash = hash ? CombineFingerprints(*hash, next) : next;
          }
        }
        if (joins) {
          ExpectText(out.data<std::string>()[i].size());
        } else {
          out.data<int64_t>()[i] = static_cast<int64_t>(hash.value_or(0) % modulus);
        }
      }
    }
  }
};

Crosser CrosserFromAttrs(const NodeView& node) {
  if (!node.attrs.Has("hash_key")) return {};
  return {.buckets = node.attrs.Int("num_buckets"), .seed = static_cast<uint64_t>(node.attrs.Int("hash_key"))};
}

int ListSize(const NodeView& node, std::string_view attr) { return static_cast<int>(node.attrs.Types(attr).size()); }

// SparseCross has as attrs what SparseCrossV2 and SparseCrossHashed have as their last inputs.
class SparseCross : public Kernel {
 public:
  explicit SparseCross(const NodeView& node)
      : sparse_(ListSize(node, "sparse_types")),
        dense_(ListSize(node, "dense_types")),
        crosser_(CrosserFromAttrs(node)) {
    if (node.attrs.Int("N") != sparse_)
      Fail("there are {} indices for {} sparse columns", node.attrs.Int("N"), sparse_);
  }

  void Run(KernelContext& context) override {
    std::vector<Column> columns;
    columns.reserve(sparse_ + dense_);
    for (int i = 0; i < sparse_; ++i) {
      columns.push_back(SparseColumn({context.input(i), context.input(sparse_ + i), context.input(2 * sparse_ + i)}));
    }
    for (int i = 0; i < dense_; ++i) columns.push_back(DenseColumn(context.input(3 * sparse_ + i)));
    ReadSettings(context, 3 * sparse_ + dense_);
    const Integers splits = CrossSplits(columns);
    crosser_.Fill(columns, splits, context.Allocate(1, {splits.back()}));
    SetSparseRows(context, splits);
  }

 private:
  void ReadSettings(const KernelContext& context, int first) {
    const int count = context.num_inputs() - first;
    if (count == 1) crosser_.separator = ScalarString(context.input(first), "sep");
    if (count != 3) return;
    crosser_.buckets = ScalarInt(context.input(first), "num_buckets");
    const Tensor& salt = context.input(first + 2);
    if (salt.size() != 2) Fail("the salt must have 2 numbers, but has shape {}", salt.shape());
    crosser_.key.reset();
    if (ScalarInt(context.input(first + 1), "strong_hash") == 0) return;
    crosser_.key = {static_cast<uint64_t>(IntAt(salt, 0)), static_cast<uint64_t>(IntAt(salt, 1))};
  }

  int sparse_;
  int dense_;
  Crosser crosser_;
};

class RaggedCross : public Kernel {
 public:
  explicit RaggedCross(const NodeView& node)
      : ragged_(ListSize(node, "ragged_values_types")),
        sparse_(ListSize(node, "sparse_values_types")),
        order_(node.attrs.String("input_order")),
        crosser_(CrosserFromAttrs(node)) {
    const int dense = ListSize(node, "dense_types");
    if (ListSize(node, "ragged_splits_types") != ragged_ || node.attrs.Int("Nsparse") != sparse_ ||
        std::ssize(order_) != ragged_ + sparse_ + dense || std::ranges::count(order_, 'R') != ragged_ ||
        std::ranges::count(order_, 'S') != sparse_ || std::ranges::count(order_, 'D') != dense) {
      Fail("input_order '{}' and the lists of inputs must describe {} ragged, {} sparse and {} dense columns", order_,
           ragged_, sparse_, dense);
    }
  }

  void Run(KernelContext& context) override {
    int ragged = 0;
    int sparse = 2 * ragged_;
    int dense = sparse + 3 * sparse_;
    std::vector<Column> columns;
    for (const char kind : order_) {
      if (kind == 'R') {
        const Tensor& values = context.input(ragged);
        RequireRank(values, 1, "the values of a ragged column");
        columns.push_back({values, RowSplits(context.input(ragged_ + ragged++), values.size())});
      } else if (kind == 'S') {
        columns.push_back(SparseColumn(
            {context.input(sparse), context.input(sparse + sparse_), context.input(sparse + 2 * sparse_)}));
        ++sparse;
      } else {
        columns.push_back(DenseColumn(context.input(dense++)));
      }
    }
    const Integers splits = CrossSplits(columns);
    crosser_.Fill(columns, splits, context.Allocate(0, {splits.back()}));
    SetIntegers(context, 1, splits);
  }

 private:
  int ragged_;
  int sparse_;
  std::string order_;
  Crosser crosser_;
};

}  // namespace

void RegisterCrossKernels(KernelTable& kernels) {
  for (const char* op : {"SparseCross", "SparseCrossV2", "SparseCrossHashed"}) kernels.Add<SparseCross>(op);
  kernels.Add<RaggedCross>("RaggedCross");
}

}  // namespace tfmini

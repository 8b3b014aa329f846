#include "kernels/cpu/array/indexing.h"

#include <algorithm>

#include "core/cast.h"
#include "core/mapped.h"
#include "core/threads.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

constexpr int64_t kSkipped = -1;

// A gather from [batches, outer, limit, width] by rows of shape [batches, count].
struct GatherSizes {
  int64_t outer;
  int64_t limit;
  int64_t width;
  int64_t count;
};

void GatherCells(const Tensor& from, const int64_t* rows, const GatherSizes& sizes, Tensor& to) {
  if (to.size() == 0) return;
  const AnyCell cell = {to.dtype(), sizes.width * ElementBytes(to)};
  ParallelFor(to.size() / sizes.width, 1 + CellCost(cell.bytes), [&](int64_t begin, int64_t end) {
    DispatchCell(cell, [&, bytes = cell.bytes](auto copy) {
      char* target = BytesOf(to) + begin * bytes;
      for (int64_t block = begin / sizes.count; block * sizes.count < end; ++block) {
        const char* source = BytesOf(from) + block * sizes.limit * bytes;
        const int64_t* row = rows + block / sizes.outer * sizes.count;
        const int64_t last = std::min(sizes.count, end - block * sizes.count);
        for (int64_t i = std::max<int64_t>(begin - block * sizes.count, 0); i < last; ++i, target += bytes) {
          copy(source + row[i] * bytes, target);
        }
      }
    });
  });
}

[[noreturn]] void FailBadTuple(const int64_t* tuple, int depth, int64_t position, const Shape& shape) {
  std::string text;
  for (int k = 0; k < depth; ++k) text += fmt::format("{}{}", k > 0 ? "," : "", tuple[k]);
  Fail("index {} is [{}], which is outside shape {}", position, text, shape);
}

// The rows that tuples of `depth` indices select among the first `depth` axes of `shape`.
Tensor RowsOfTuples(const Tensor& indices, const Shape& outer, int depth, const Shape& shape, BadIndices policy,
                    Arena* arena) {
  const Tensor wide = CastTensor(indices, DType::kInt64, arena);
  Tensor rows = AllocateTensor(DType::kInt64, outer, arena);
  const int64_t* tuple = wide.data<int64_t>();
  int64_t* row = rows.data<int64_t>();
  for (int64_t i = 0; i < rows.size(); ++i, tuple += depth) {
    int64_t flat = 0;
    for (int k = 0; k < depth && flat != kSkipped; ++k) {
      flat = tuple[k] >= 0 && tuple[k] < shape[k] ? flat * shape[k] + tuple[k] : kSkipped;
    }
    if (flat == kSkipped && policy == BadIndices::kFail) FailBadTuple(tuple, depth, i, shape);
    row[i] = flat;
  }
  return rows;
}

int TupleDepth(const Tensor& indices, const Shape& shape) {
  const int64_t depth = indices.dim(indices.rank() - 1);
  if (depth > shape.rank()) Fail("indices of shape {} are too long for shape {}", indices.shape(), shape);
  return static_cast<int>(depth);
}

int CheckBatchDims(const Shape& params, const Shape& indices, int axis, int64_t given) {
  const int64_t batch_dims = given < 0 ? given + indices.rank() : given;
  if (batch_dims < 0 || batch_dims > std::min(indices.rank(), axis)) {
    Fail("batch_dims {} does not fit axis {} and indices of shape {}", given, axis, indices);
  }
  if (!std::equal(params.begin(), params.begin() + batch_dims, indices.begin())) {
    Fail("params {} and indices {} differ in their first {} dimensions", params, indices, batch_dims);
  }
  return static_cast<int>(batch_dims);
}

}  // namespace

BadIndices BadIndicesPolicy(const AttrMap& attrs) {
  const bool skips =
      attrs.Has("bad_indices_policy") && attrs.Choice("bad_indices_policy", {"IGNORE", "ERROR", "DEFAULT", ""}) == 0;
  return skips ? BadIndices::kSkip : BadIndices::kFail;
}

Tensor CheckedRows(const Tensor& indices, int64_t limit, Arena* arena) {
  Tensor rows = CastTensor(indices, DType::kInt64, arena);
  const int64_t* row = rows.data<int64_t>();
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (row[i] < 0 || row[i] >= limit) Fail("index {} is {}, which is outside [0, {})", i, row[i], limit);
  }
  return rows;
}

void GatherRows(const Tensor& from, std::span<const int64_t> rows, int64_t width, Tensor& to) {
  GatherCells(from, rows.data(), {1, 0, width, static_cast<int64_t>(rows.size())}, to);
}

void ScatterRows(Combine how, const Tensor& rows, const Tensor& updates, Tensor& target) {
  const Combiner combine(how, updates, target);
  if (updates.size() == 0) return;
  const int64_t width = updates.size() / rows.size();
  const int64_t* row = rows.data<int64_t>();
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (row[i] >= 0) combine(i * width, row[i] * width, width);
  }
}

Tensor Gathered(const Tensor& params, const Tensor& indices, int64_t given_axis, int64_t given_batch_dims,
                Arena* arena) {
  RequireMinRank(params, 1, "params");
  const Shape& from = params.shape();
  const int axis = NormalizeAxis(given_axis, from.rank());
  const int batch_dims = CheckBatchDims(from, indices.shape(), axis, given_batch_dims);
  const Shape picked = SubShape(indices.shape(), batch_dims, indices.rank());
  const Shape inner = SubShape(from, axis + 1, from.rank());
  const Shape shape = Concatenated(Concatenated(SubShape(from, 0, axis), picked), inner);
  const int64_t size = shape.num_elements();
  if (size == 0) return AllocateTensor(params.dtype(), shape);
  const Tensor rows = CheckedRows(indices, from[axis], arena);
  const GatherSizes sizes = {DimProduct(from, batch_dims, axis), from[axis], inner.num_elements(),
                             picked.num_elements()};
  if (size == sizes.width && !IsMapped(params)) return ViewOf(params, shape, *rows.data<int64_t>() * size);
  Tensor output = AllocateTensor(params.dtype(), shape, arena);
  GatherCells(params, rows.data<int64_t>(), sizes, output);
  return output;
}

Tensor GatheredNd(const Tensor& params, const Tensor& indices, BadIndices policy, Arena* arena) {
  RequireMinRank(params, 1, "params");
  RequireMinRank(indices, 1, "indices");
  const int depth = TupleDepth(indices, params.shape());
  const Shape outer = SubShape(indices.shape(), 0, indices.rank() - 1);
  const Shape inner = SubShape(params.shape(), depth, params.rank());
  Tensor output = AllocateTensor(params.dtype(), Concatenated(outer, inner), arena);
  if (outer.num_elements() == 0) return output;
  if (params.size() == 0) Fail("cannot gather from the empty shape {}", params.shape());
  const Tensor rows = RowsOfTuples(indices, outer, depth, params.shape(), policy, arena);
  const std::span<const int64_t> row(rows.data<int64_t>(), rows.size());
  const int64_t width = inner.num_elements();
  if (policy == BadIndices::kFail) {
    GatherRows(params, row, width, output);
    return output;
  }
  ZeroElements(output);
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (row[i] != kSkipped) CopyElements(params, row[i] * width, output, i * width, width);
  }
  return output;
}

void Scatter(Combine how, const Tensor& indices, const Tensor& updates, Tensor& target, Arena* arena) {
  RequireMinRank(target, 1, "the tensor to update");
  const Shape shape = Concatenated(indices.shape(), SubShape(target.shape(), 1, target.rank()));
  if (updates.rank() > 0) RequireShape(updates, shape, "updates");
  ScatterRows(how, CheckedRows(indices, target.dim(0), arena), Broadcasted(updates, shape, arena), target);
}

void ScatterNd(Combine how, const Tensor& indices, const Tensor& updates, BadIndices policy, Tensor& target,
               Arena* arena) {
  RequireMinRank(target, 1, "the tensor to update");
  RequireMinRank(indices, 1, "indices");
  // Unlike a gather, a scatter reads a vector as many indices into the first axis.
  const int depth = indices.rank() == 1 ? 1 : TupleDepth(indices, target.shape());
  const Shape outer = SubShape(indices.shape(), 0, std::max(indices.rank() - 1, 1));
  RequireShape(updates, Concatenated(outer, SubShape(target.shape(), depth, target.rank())), "updates");
  if (outer.num_elements() == 0) return;
  if (target.size() == 0) Fail("cannot scatter into the empty shape {}", target.shape());
  ScatterRows(how, RowsOfTuples(indices, outer, depth, target.shape(), policy, arena), updates, target);
}

}  // namespace tfmini

#include "registry/ops/matmul_spec.h"

#include <algorithm>

#include "registry/ops/epilogue.h"

namespace tfmini {
namespace {

int64_t SourceMatrix(const Shape& batch, const Shape& source, int64_t index) {
  int64_t matrix = 0;
  int64_t stride = 1;
  for (int axis = batch.rank() - 1; axis >= 0; --axis) {
    if (source[axis] != 1) matrix += index % batch[axis] * stride;
    index /= batch[axis];
    stride *= source[axis];
  }
  return matrix;
}

Shape PaddedBatch(const Shape& shape, int rank) {
  return Concatenated(FilledShape(rank - shape.rank(), 1), SubShape(shape, 0, shape.rank() - 2));
}

}  // namespace

int64_t MatMulDims::MatrixOfA(int64_t index) const { return SourceMatrix(batch, a_batch, index); }

int64_t MatMulDims::MatrixOfB(int64_t index) const { return SourceMatrix(batch, b_batch, index); }

MatMulSpec MatMulSpec::Parse(const NodeView& node) {
  const AttrMap& attrs = node.attrs;
  if (attrs.Has("transpose_a")) return {attrs.Bool("transpose_a"), attrs.Bool("transpose_b"), false, IsAnyRank(node)};
  return {attrs.Bool("adj_x"), attrs.Bool("adj_y"), true};
}

MatMulDims MatMulSpec::Dims(const Shape& a, const Shape& b) const {
  const int rank = std::max(a.rank(), b.rank());
  if (std::min(a.rank(), b.rank()) < 2 || (rank > 2 && !batched && !any_rank)) {
    Fail("the inputs have shapes {} and {}, but must have {}2 dimensions", a, b,
         batched || any_rank ? "at least " : "");
  }
  MatMulDims dims;
  dims.m = a[a.rank() - (transpose_a ? 1 : 2)];
  dims.k = a[a.rank() - (transpose_a ? 2 : 1)];
  dims.n = b[b.rank() - (transpose_b ? 2 : 1)];
  if (const int64_t rows = b[b.rank() - (transpose_b ? 1 : 2)]; rows != dims.k) {
    Fail("cannot multiply {}{} by {}{}: {} columns meet {} rows", a, transpose_a ? " transposed" : "", b,
         transpose_b ? " transposed" : "", dims.k, rows);
  }
  if (any_rank) {
    dims.m = DimProduct(a, 0, a.rank() - 1);
    dims.output = a;
    dims.output[a.rank() - 1] = dims.n;
    return dims;
  }
  if (rank > 2) {
    dims.a_batch = PaddedBatch(a, rank);
    dims.b_batch = PaddedBatch(b, rank);
    if (!CanBroadcast(dims.a_batch, dims.b_batch)) Fail("the batch dimensions of {} and {} do not broadcast", a, b);
    dims.batch = BroadcastShapes(dims.a_batch, dims.b_batch);
    dims.output = dims.batch;
  }
  dims.output.push_back(dims.m);
  dims.output.push_back(dims.n);
  return dims;
}

}  // namespace tfmini

// Sparse and ragged tensors. Their sizes depend on their values, so little more than the ranks is known.
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

// Indices, values and a shape, for each of the results.
void SparseResults(RuleContext& context) {
  const int count = context.num_outputs() / 3;
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, Dims(i < count ? 2 : 1));
}

void SparseTimesDense(RuleContext& context) {
  context.Set(0, Dims{Dim(), context.DimsOf(3, 2)[context.attrs.Bool("adjoint_b") ? 0 : 1]});
}

// One rank less than that of the sparse tensor whose shape is this input.
template <int kShape>
void PerRow(RuleContext& context) {
  const int rank = RankOf(context.Values(kShape));
  if (rank > 0) context.Set(0, Dims(rank - 1));
}

// Row splits, and then the values.
void SplitsAndValues(RuleContext& context) {
  for (int i = 0; i + 1 < context.num_outputs(); ++i) context.Set(i, Dims(1));
}

}  // namespace

void AddSparseOps(OpRecords& ops) {
  ops.Add(
      "DenseCountSparseOutput DenseToDenseSetOperation DenseToSparseSetOperation RaggedCountSparseOutput "
      "RaggedTensorToSparse SparseAdd SparseConcat SparseCountSparseOutput SparseCross SparseCrossHashed SparseCrossV2 "
      "SparseReduceMaxSparse SparseReduceSumSparse SparseSlice SparseSplit SparseToSparseSetOperation "
      "DeserializeManySparse DeserializeSparse",
      {SparseResults});
  ops.Add("SparseFillEmptyRows SparseReorder SparseReshape SparseSparseMaximum SparseSparseMinimum", {Ranks<2, 1>});
  ops.Add("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul SparseSoftmax", {Like<1>});
  ops.Add("SparseTensorDenseAdd", {Like<3>});
  ops.Add("SparseTensorDenseMatMul", {SparseTimesDense});
  ops.Add("SparseToDense", {SizedBy<1>});
  ops.Add("EditDistance SetSize", {PerRow<2>});
  ops.Add("SerializeSparse", {[](RuleContext& c) { c.Set(0, Dims{3}); }});
  ops.Add("SerializeManySparse", {[](RuleContext& c) { c.Set(0, Dims{Dim(), 3}); }});
  ops.Add("SparseBincount SparseReduceMax SparseReduceSum RaggedTensorToTensor", {});

  ops.Add("RaggedCross RaggedRange", {Ranks<1>});
  // As in TensorFlow, its row ids are a matrix if there are no rows.
  ops.Add("RaggedFillEmptyRows", {[](RuleContext& c) { c.Set(1, Dims(1)); }});
  ops.Add("RaggedGather RaggedTensorFromVariant", {SplitsAndValues});
  ops.Add("RaggedBincount", {Ranks<2>});
  ops.Add("RaggedTensorToVariant", {[](RuleContext& c) { c.Set(0, Dims(c.attrs.Bool("batched_input") ? 1 : 0)); }});
}

}  // namespace tfmini

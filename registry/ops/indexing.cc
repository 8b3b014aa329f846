// The ops that pick, place, sort and count elements by their indices or values.
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

Dims Gathered(const Dims& params, const Dims& indices, int64_t batch_dims, int64_t named_axis) {
  const int batch = AxisAmong(batch_dims < 0 ? batch_dims + RankOf(indices) : batch_dims, RankOf(indices) + 1);
  const int axis = AxisAmong(named_axis, RankOf(params));
  if (axis < batch) throw NotKnown();
  return Joined(Joined(Part(params, 0, axis), Part(indices, batch, RankOf(indices))),
                Part(params, axis + 1, RankOf(params)));
}

void Gather(RuleContext& context) {
  context.Set(0, Gathered(context.DimsOf(0), context.DimsOf(1), context.attrs.Int("batch_dims"), context.Int(2)));
  if (context.input(0).rank() != 1 || context.input(0).values.empty()) return;
  Dims picked;
  for (const int64_t index : context.Ints(1)) picked.push_back(context.input(0).values.at(index));
  context.output(0).values = picked;
}

void GatherFromVariable(RuleContext& context) {
  const MaybeDims& params = context.input(0).element;
  const int64_t batch_dims = context.attrs.Int("batch_dims");
  if (params && batch_dims >= 0) context.Set(0, Gathered(*params, context.DimsOf(1), batch_dims, batch_dims));
}

template <MaybeDims Fact::*kParams>
void GatherNd(RuleContext& context) {
  const MaybeDims& params = context.input(0).*kParams;
  const int64_t depth = DimAt(context, 1, -1).number().value_or(-1);
  if (!params || depth < 0 || depth > RankOf(*params)) return;
  context.Set(0, WithTail(context, 1, 1, Part(*params, static_cast<int>(depth), RankOf(*params))));
}

void OneHot(RuleContext& context) {
  const Dims& indices = context.DimsOf(0);
  context.Set(0, With(indices, AxisAmong(context.attrs.Int("axis"), RankOf(indices) + 1), context.Value(1)));
}

void Where(RuleContext& context) {
  const int rank = context.input(0).rank();
  context.Set(0, Dims{Dim(), rank});
}

void Unique(RuleContext& context) {
  context.SetAll(Dims(1));
  context.Set(1, context.DimsOf(0, 1));
}

void UniqueAlongAxis(RuleContext& context) {
  for (int i = 1; i < context.num_outputs(); ++i) context.Set(i, Dims(1));
  context.Set(0, Dims(context.DimsOf(0).size()));
}

void TopK(RuleContext& context) { context.SetAll(WithTail(context, 0, 1, {context.Value(1)})); }

// The data's leading dimensions are those of the ids, and become one.
void UnsortedSegments(RuleContext& context) {
  context.Set(0, WithHead({context.Value(2)}, context, 0, RankOf(context.DimsOf(1))));
}

void Segments(RuleContext& context) { context.Set(0, WithHead({Dim()}, context, 0, 1)); }

void Partition(RuleContext& context) { context.SetAll(WithHead({Dim()}, context, 0, RankOf(context.DimsOf(1)))); }

void Stitch(RuleContext& context) {
  context.Set(0, WithHead({Dim()}, context, context.num_inputs() / 2, RankOf(context.DimsOf(0))));
}

// With a range of diagonals, which input 1 holds, there is an axis for them.
bool HasBand(const RuleContext& context) {
  if (context.num_inputs() == 1) return false;
  const std::vector<int64_t> range = context.Ints(1);
  return !range.empty() && range.front() != range.back();
}

void MatrixDiag(RuleContext& context) {
  const Dim size = context.num_inputs() == 1 ? DimAt(context, 0, -1) : Dim();
  context.Set(0, WithTail(context, 0, HasBand(context) ? 2 : 1, {size, size}));
}

void DenseBincount(RuleContext& context) {
  context.Set(0, context.DimsOf(0).size() == 2 ? Dims{DimAt(context, 0, 0), context.Value(1)} : Dims{context.Value(1)});
}

}  // namespace

void AddIndexingOps(OpRecords& ops) {
  ops.Add("GatherV2", {Gather});
  ops.Add("GatherNd", {GatherNd<&Fact::shape>});
  ops.Add("ResourceGather", {GatherFromVariable, kOnlyReadsVariable});
  ops.Add("ResourceGatherNd", {GatherNd<&Fact::element>, kOnlyReadsVariable});
  ops.Add("OneHot", {OneHot, kExpands});
  ops.Add("UnravelIndex", {[](RuleContext& c) {
            c.Set(0, c.DimsOf(0).empty() ? Dims{DimAt(c, 1, 0)} : Dims{DimAt(c, 1, 0), Product(c.DimsOf(0))});
          }});

  ops.Add("ScatterNd", {SizedBy<2>});
  ops.Add(
      "InplaceAdd InplaceSub InplaceUpdate ScatterNdNonAliasingAdd TensorScatterAdd TensorScatterMax TensorScatterMin "
      "TensorScatterSub TensorScatterUpdate TensorStridedSliceUpdate",
      {Like<0>});
  ops.Add("DynamicPartition", {Partition, kSelectsByValue});
  ops.Add("DynamicStitch ParallelDynamicStitch", {Stitch});

  ops.Add("Where", {Where, kSelectsByValue});
  ops.Add("Unique UniqueWithCounts", {Unique, kSelectsByValue});
  ops.Add("UniqueV2 UniqueWithCountsV2", {UniqueAlongAxis, kSelectsByValue});
  ops.Add("ListDiff", {Ranks<1>, kSelectsByValue});
  ops.Add("TopKV2", {TopK});
  ops.Add("NthElement", {[](RuleContext& c) { c.Set(0, WithTail(c, 0, 1, {})); }});
  ops.Add("InTopK InTopKV2 LowerBound UpperBound", {Like<1>});

  ops.Add(
      "SegmentMax SegmentMaxV2 SegmentMean SegmentMin SegmentMinV2 SegmentProd SegmentProdV2 SegmentSum SegmentSumV2 "
      "SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments "
      "SparseSegmentSum SparseSegmentSumWithNumSegments",
      {Segments});
  ops.Add("UnsortedSegmentJoin UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
          {UnsortedSegments});
  ops.Add("Bincount", {[](RuleContext& c) { c.Set(0, Dims{c.Value(1)}); }});
  ops.Add("DenseBincount", {DenseBincount});
  ops.Add("HistogramFixedWidth", {[](RuleContext& c) { c.Set(0, Dims{c.Value(2)}); }});

  ops.Add("Diag", {[](RuleContext& c) { c.Set(0, Joined(c.DimsOf(0), c.DimsOf(0))); }});
  ops.Add("DiagPart", {[](RuleContext& c) { c.Set(0, Part(c.DimsOf(0), 0, RankOf(c.DimsOf(0)) / 2)); }});
  ops.Add("MatrixDiag MatrixDiagV2 MatrixDiagV3", {MatrixDiag});
  ops.Add("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3",
          {[](RuleContext& c) { c.Set(0, WithTail(c, 0, 2, Dims(HasBand(c) ? 2 : 1))); }});
  ops.Add("MatrixBandPart MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", {Like<0>});
}

}  // namespace tfmini

// Ops that are short formulas of others, and so need no kernels of their own.
#include <algorithm>

#include "core/errors.h"
#include "registry/adapt/rewrite.h"

namespace tfmini {
namespace {

Edge ShapeAs(Rewrite& r, Edge x, DType dtype) { return r.Add("Shape", {x}, {{"out_type", Attr::Type(dtype)}}); }

// XLA moves a box back inside the tensor.
Edge ClampedCorner(Rewrite& r, Edge x, Edge corner, Edge sizes) {
  const Edge last = r.Add("Sub", {ShapeAs(r, x, r.graph().TypeOf(corner)), sizes});
  return r.Add("Maximum",
               {r.Add("Minimum", {r.Add("Reshape", {corner, r.Add("Shape", {last})}), last}), r.Scalar(corner, 0)});
}

void DynamicSlice(Rewrite& r) {
  r.Become("Slice", {r.input(0), ClampedCorner(r, r.input(0), r.input(1), r.input(2)), r.input(2)});
}

void DynamicUpdateSlice(Rewrite& r) {
  const Edge sizes = ShapeAs(r, r.input(1), r.graph().TypeOf(r.input(2)));
  const Edge begin = ClampedCorner(r, r.input(0), r.input(2), sizes);
  r.Become("TensorStridedSliceUpdate",
           {r.input(0), begin, r.Add("AddV2", {begin, sizes}), r.Add("OnesLike", {sizes}), r.input(1)});
}

// It runs after its control inputs, even if they lie in a branch that is not taken. So does a Merge with a last input
// that is always live.
void ControlTrigger(Rewrite& r) {
  std::vector<Edge> tokens;
  for (const Edge before : std::exchange(r.node().after, {})) {
    tokens.push_back(r.Int(0));
    r.graph()[tokens.back().node].after = {before};
  }
  tokens.push_back(r.Int(0));
  r.Become("Merge", tokens);
}

// The first of eight values is a byte's highest bit. Bools are their own bits.
void CompareAndBitpack(Rewrite& r) {
  const Edge x = r.input(0);
  const Edge bits =
      r.graph().TypeOf(x) == DType::kBool ? x : r.Add("Greater", {x, r.Add("Reshape", {r.input(1), r.Ints({})})});
  const Edge leading = r.Add("SplitV", {r.Add("Shape", {x}), r.Ints({-1, 1}), r.Int(0)}, {{"num_split", Attr::Int(2)}});
  const Edge shape =
      r.Add("ConcatV2", {leading, r.Add("FloorDiv", {{leading.node, 1}, r.Int(8)}), r.Ints({8}), r.Int(0)});
  const Edge weighted =
      r.Add("Mul", {r.Add("Reshape", {r.Cast(bits, DType::kInt32), shape}), r.Ints({128, 64, 32, 16, 8, 4, 2, 1})});
  r.Finish(r.Cast(r.Add("Sum", {weighted, r.Int(-1)}), DType::kUInt8));
}

// The distances are squared.
void NearestNeighbors(Rewrite& r) {
  const auto squares = [&r](Edge x, bool keep_dims) {
    return r.Add("Sum", {r.Add("Square", {x}), r.Int(1)}, {{"keep_dims", Attr::Bool(keep_dims)}});
  };
  const Edge products = r.Add("MatMul", {r.input(0), r.input(1)}, {{"transpose_b", Attr::Bool(true)}});
  const Edge of_centers = squares(r.input(1), false);
  const Edge nearness =
      r.Add("Sub", {r.Add("AddV2", {products, products}), r.Add("AddV2", {squares(r.input(0), true), of_centers})});
  const Edge count = r.Add("Minimum", {r.input(2), r.Cast(r.Add("Size", {of_centers}), DType::kInt64)});
  const Edge best = r.Add("TopKV2", {nearness, r.Cast(count, DType::kInt32)});
  r.MoveOutput(1, r.Add("Neg", {best}));
  r.Finish(r.Cast({best.node, 1}, DType::kInt64));
}

// The gradients of SparseSegmentSum, Mean and SqrtN. The second version gives only the rows that the indices name.
void SparseSegmentGrad(Rewrite& r) {
  const std::string op = r.op();
  const Edge segments = r.input(2);
  Edge gradient = r.input(0);
  if (!op.starts_with("SparseSegmentSum")) {
    const Edge ones = r.Add("OnesLike", {r.Add("GatherV2", {gradient, segments, r.Int(0)})});
    const Edge count = r.Add("GatherV2", {r.Add("Shape", {gradient}), r.Int(0), r.Int(0)});
    const Edge sizes = r.Add("Maximum", {r.Add("UnsortedSegmentSum", {ones, segments, count}), r.Scalar(gradient, 1)});
    gradient = r.Add("RealDiv", {gradient, op.starts_with("SparseSegmentMean") ? sizes : r.Add("Sqrt", {sizes})});
  }
  const Edge rows = r.Add("GatherV2", {gradient, segments, r.Int(0)});
  if (!op.ends_with("V2")) return r.Become("UnsortedSegmentSum", {rows, r.input(1), r.input(3)});
  const Edge distinct = r.Add("Unique", {r.input(1)});
  const Edge count = r.Add("Size", {distinct});
  const Edge descending = r.Add("TopKV2", {r.Add("Neg", {distinct}), count});
  const Edge places =
      r.Add("GatherV2", {r.Add("InvertPermutation", {{descending.node, 1}}), {distinct.node, 1}, r.Int(0)});
  r.MoveOutput(1, r.Add("Neg", {descending}));
  r.Become("UnsortedSegmentSum", {rows, places, count});
}

}  // namespace

void AddCompositeOps(Adaptations& table) {
  table["CompareAndBitpack"] = {CompareAndBitpack, {"Greater", "Mul", "Sum"}};
  table["ControlTrigger"] = {ControlTrigger, {"Merge"}};
  table["NearestNeighbors"] = {NearestNeighbors, {"MatMul", "TopKV2"}};
  for (const char* reduction : {"Sum", "Mean", "SqrtN"}) {
    for (const char* version : {"", "V2"}) {
      table[fmt::format("SparseSegment{}Grad{}", reduction, version)] = {SparseSegmentGrad,
                                                                         {"GatherV2", "UnsortedSegmentSum"}};
    }
  }
  table["XlaDynamicSlice"] = {DynamicSlice, {"Slice"}};
  table["XlaDynamicUpdateSlice"] = {DynamicUpdateSlice, {"TensorStridedSliceUpdate"}};
  table["XlaEinsum"] = {[](Rewrite& r) { r.Rename("Einsum"); }, {"Einsum"}};
  table["XlaSetBound"] = {[](Rewrite& r) { r.Become("Identity", {r.input(0)}); }, {"Identity"}};
}

}  // namespace tfmini

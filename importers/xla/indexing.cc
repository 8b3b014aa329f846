// Gathers and scatters. Both turn windows into an index for each element of the axes that are indexed.
#include <algorithm>
#include <map>

#include "importers/xla/operations.h"

namespace tfmini::xla {
namespace {

class Coordinates {
 public:
  Coordinates(Builder& b, const Value& operand, const Value& indices, const IndexAxes& axes) : b_(b), axes_(axes) {
    const Ref wide = b.Cast(indices.ref, DType::kInt64);
    const bool has_vector = axes.index_vector != indices.rank();
    batch_ = b.DimsOf(indices);
    Require(has_vector ? At(indices.shape, axes.index_vector) < 0 ||
                             indices.shape[axes.index_vector] == std::ssize(axes.indexed)
                       : axes.indexed.size() == 1,
            "the indices have another length");
    Require(!axes.indexed.empty() && axes.operand_batching.size() == axes.indices_batching.size(),
            "no axis is indexed");
    Ref parts = wide;
    if (has_vector) {
      batch_.erase(batch_.begin() + axes.index_vector);
      parts = b.Add("Unpack", {wide},
                    {{"num", Attr::Int(std::ssize(axes.indexed))}, {"axis", Attr::Int(axes.index_vector)}});
    }
    for (int32_t i = 0; i < std::ssize(axes.indexed); ++i) starts_[axes.indexed[i]] = {parts.step, i};
    for (size_t i = 0; i < axes.operand_batching.size(); ++i) {
      Require(axes.indices_batching[i] >= 0, "an axis is negative");
      const int64_t axis = axes.indices_batching[i] - (axes.indices_batching[i] > axes.index_vector ? 1 : 0);
      starts_[axes.operand_batching[i]] = Counting(At(batch_, axis), std::ssize(batch_) - 1 - axis);
    }
    for (const int64_t axis : axes.collapsed) IndexFromZero(axis);
    for (const auto& [axis, start] : starts_) At(operand.shape, axis);
  }

  void IndexFromZero(int64_t axis) {
    if (!starts_.contains(axis)) starts_[axis] = b_.Number(0, DType::kInt64);
  }

  int batch_rank() const { return static_cast<int>(batch_.size()); }
  std::map<int64_t, Ref>& starts() { return starts_; }
  bool IsInWindow(int64_t axis) const {
    return !Contains(axes_.collapsed, axis) && !Contains(axes_.operand_batching, axis);
  }

  // The operand's indexed axes, and those of them that the window has.
  Axes Indexed() const {
    Axes axes;
    for (const auto& [axis, start] : starts_) axes.push_back(axis);
    return axes;
  }
  Axes Wide() const {
    Axes axes = Indexed();
    std::erase_if(axes, [this](int64_t axis) { return !IsInWindow(axis); });
    return axes;
  }

  // For each indexed axis, a tensor with the batch's axes and then the wide ones.
  Refs Indices(const Sizes& window) const {
    const Axes wide = Wide();
    Sizes shape = batch_;
    for (const int64_t axis : wide) shape.push_back(window[axis]);
    Refs indices;
    for (auto [axis, index] : starts_) {
      for (size_t i = 0; i < wide.size(); ++i) index = b_.Add("ExpandDims", {index, b_.Scalar(-1)});
      if (IsInWindow(axis))
        index = b_.Add("AddV2", {index, Counting(window[axis], wide.end() - std::ranges::find(wide, axis) - 1)});
      indices.push_back(starts_.size() == 1 ? index : b_.Add("BroadcastTo", {index, b_.Vector(shape)}));
    }
    return indices;
  }

 private:
  // 0, 1, 2 and so on, with further axes of size 1 behind.
  Ref Counting(const Size& count, int64_t further_axes) const {
    Sizes shape(further_axes + 1, 1);
    shape[0] = count;
    const Ref range = b_.Add("Range", {b_.Scalar(0), b_.Scalar(count), b_.Scalar(1)});
    return b_.Add("Reshape", {b_.Cast(range, DType::kInt64), b_.Vector(shape)});
  }

  Builder& b_;
  const IndexAxes& axes_;
  Sizes batch_;
  std::map<int64_t, Ref> starts_;
};

// For the axes of a gather's result or a scatter's updates: the place of each axis of the operand, and of the batch's.
struct Places {
  Places(const Coordinates& coordinates, int rank, const IndexAxes& axes)
      : of_operand(rank, -1),
        of_batch(OtherAxes(coordinates.batch_rank() + static_cast<int>(axes.window.size()), axes.window)) {
    for (int axis = 0, next = 0; axis < rank; ++axis) {
      if (coordinates.IsInWindow(axis)) of_operand[axis] = At(axes.window, next++);
    }
  }

  Axes Of(Axes axes) const {
    for (int64_t& axis : axes) axis = of_operand[axis];
    return axes;
  }

  Axes of_operand;
  Axes of_batch;
};

Ref LastStart(Builder& b, const Size& dim, const Size& window) { return b.Cast(b.Scalar(dim - window), DType::kInt64); }

}  // namespace

Ref Gather(Builder& b, const Value& x, const Value& indices, const IndexAxes& axes, const Sizes& sizes) {
  Require(std::ssize(sizes) == x.rank(), "the slices have another rank");
  Coordinates coordinates(b, x, indices, axes);
  Sizes dims = b.DimsOf(x);
  for (const int64_t axis : axes.indexed) {
    Ref& start = coordinates.starts()[axis];
    start = b.Add("Minimum",
                  {b.Add("Maximum", {start, b.Number(0, DType::kInt64)}), LastStart(b, dims[axis], sizes[axis])});
  }
  const Axes indexed = coordinates.Indexed();
  const Axes rest = OtherAxes(x.rank(), indexed);
  Value source = x;
  if (std::ranges::any_of(
          rest, [&](int64_t axis) { return !dims[axis].number || dims[axis].number != sizes[axis].number; })) {
    for (const int64_t axis : rest) dims[axis] = sizes[axis];
    source.ref = b.Add("Slice", {x.ref, b.Vector(Axes(x.rank(), 0)), b.Vector(dims)});
  }
  const Places places(coordinates, x.rank(), axes);
  const Axes picked = Joined(places.of_batch, places.Of(coordinates.Wide()));
  const Refs parts = coordinates.Indices(sizes);
  Axes order = places.Of(rest);
  order.insert(order.begin() + (parts.size() == 1 ? indexed[0] : 0), picked.begin(), picked.end());
  if (parts.size() == 1) return b.Unpermuted(b.Add("GatherV2", {source.ref, parts[0], b.Scalar(indexed[0])}), order);
  const Ref tuples = b.Add("Pack", parts, {{"axis", Attr::Int(-1)}});
  return b.Unpermuted(b.Add("GatherNd", {b.Permuted(source, Joined(indexed, rest)).ref, tuples}), order);
}

Ref Scatter(Builder& b, const Value& x, const Value& indices, const Value& updates, const IndexAxes& axes,
            const Formula& combiner) {
  static const std::map<std::string_view, std::string> kOps = {{"AddV2", "TensorScatterAdd"},
                                                               {"Sub", "TensorScatterSub"},
                                                               {"Maximum", "TensorScatterMax"},
                                                               {"Minimum", "TensorScatterMin"}};
  const bool replaces = combiner.results == Refs{{Ref::kArgument, 1}};
  if (!replaces && !kOps.contains(SoleOp(combiner))) {
    Fail(ErrorCode::kUnsupported, "a scatter can only replace, add, subtract, or take the maximum or the minimum");
  }
  Coordinates coordinates(b, x, indices, axes);
  const Places places(coordinates, x.rank(), axes);
  const Sizes dims = b.DimsOf(x);
  const Sizes update_dims = b.DimsOf(updates);
  Sizes window(x.rank(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (coordinates.IsInWindow(axis)) window[axis] = At(update_dims, places.of_operand[axis]);
    if (!dims[axis].number || dims[axis].number != window[axis].number) coordinates.IndexFromZero(axis);
  }
  // A window that does not fit is dropped whole, so it is moved out of reach.
  for (const int64_t axis : axes.indexed) {
    Ref& start = coordinates.starts()[axis];
    const Ref fits = b.Add("LogicalAnd", {b.Add("GreaterEqual", {start, b.Number(0, DType::kInt64)}),
                                          b.Add("LessEqual", {start, LastStart(b, dims[axis], window[axis])})});
    start = b.Add("SelectV2", {fits, start, b.Number(INT32_MIN, DType::kInt64)});
  }
  const Axes rest = OtherAxes(x.rank(), coordinates.Indexed());
  const Axes order = Joined(coordinates.Indexed(), rest);
  const Ref tuples = b.Add("Pack", coordinates.Indices(window), {{"axis", Attr::Int(-1)}});
  const Value rows = b.Permuted(updates, Joined(places.of_batch, places.Of(Joined(coordinates.Wide(), rest))));
  // The ops want at least one axis of tuples.
  const auto listed = [&](Ref ref) { return b.Add("ExpandDims", {ref, b.Scalar(0)}); };
  return b.Unpermuted(b.Add(replaces ? "TensorScatterUpdate" : kOps.at(SoleOp(combiner)),
                            {b.Permuted(x, order).ref, listed(tuples), listed(rows.ref)},
                            {{"bad_indices_policy", Attr::String("IGNORE")}}),
                      order);
}

}  // namespace tfmini::xla

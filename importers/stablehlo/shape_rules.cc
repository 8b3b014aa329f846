// The ops that make tensors, and those that move their elements.
#include <algorithm>

#include "core/tensors.h"
#include "importers/stablehlo/site.h"

namespace tfmini::stablehlo {
namespace {

constexpr int64_t kMostNumbers = int64_t{2} * kMaxRank;

// Of a short list, else 0.
int64_t CountOf(const Axes& shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) count = dim < 0 || dim > kMostNumbers || count > kMostNumbers ? 0 : count * dim;
  return count > kMostNumbers ? 0 : count;
}

void Constant(Site& s) {
  const Tensor value = s.module.Get(s.operation, "value").Elements();
  Operand& result = s.Give(s.b.Const(value));
  result.constant = value;
  Require(value.dtype() == result.dtype && (value.rank() == 0 || value.shape() == Shape(result.shape)),
          "the constant has another type");
  if (value.rank() != result.rank()) result.pending_shape = s.b.Vector(result.shape);
  if (value.size() == 1 && !IsComplex(value.dtype())) result.splat = RealAt(value, 0);
  for (int64_t i = 0; (value.dtype() == DType::kInt32 || value.dtype() == DType::kInt64) && i < CountOf(result.shape);
       ++i) {
    result.numbers.emplace_back(IntAt(value, i % value.size()));
  }
}

// Axis i of `x` becomes axes[i] of the result.
void GiveBroadcast(Site& s, xla::Value x, Axes axes, const Sizes& shape) {
  Axes order = xla::OtherAxes(x.rank(), {});
  std::ranges::sort(order, {}, [&](int64_t axis) { return axes[axis]; });
  Ref stored = s.b.Permuted(x, order).ref;
  const auto rank = static_cast<int>(shape.size());
  const Axes added = xla::OtherAxes(rank, axes);
  Require(axes.size() + added.size() == shape.size(), "the axes of the broadcast are out of range");
  const int64_t first = axes.empty() ? rank : std::ranges::min(axes);
  for (const int64_t axis : added) {
    if (axis > first) stored = s.b.Add("ExpandDims", {stored, s.b.Scalar(axis - first)});
  }
  Operand& result = s.Give(stored);
  result.pending_shape = s.b.Vector(shape);
  result.stored_rank = rank - static_cast<int>(first);
}

void Broadcast(Site& s) {
  const Operand& x = At(s.operands, 0);
  const Axes axes = s.Ints("broadcast_dimensions");
  Require(std::ssize(axes) == x.rank(), "the broadcast has another rank");
  const int stored = x.pending_shape ? x.stored_rank : x.rank();
  Require(stored <= x.rank(), "the operands' ranks differ");
  GiveBroadcast(s, {x.ref, x.dtype, Axes(stored, -1)}, {axes.end() - stored, axes.end()}, s.ResultShape(1));
  s.results[0].splat = x.splat;
  if (x.numbers.size() == 1) s.results[0].numbers.assign(CountOf(s.results[0].shape), x.numbers[0]);
}

void Iota(Site& s) {
  const Sizes shape = s.ResultShape(0);
  const int64_t axis = s.Int("iota_dimension");
  const Ref range = s.b.Add("Range", {s.b.Scalar(0), s.b.Scalar(At(shape, axis)), s.b.Scalar(1)});
  GiveBroadcast(s, {s.b.Cast(range, s.Type().dtype), s.Type().dtype, {-1}}, {axis}, shape);
}

void Reshape(Site& s) {
  s.Give(s.b.Add("Reshape", {s.In(0).ref, s.b.Vector(s.ResultShape(1))})).numbers = s.operands[0].numbers;
}

void Concatenate(Site& s) {
  Refs parts;
  std::vector<std::optional<int64_t>> numbers;
  for (xla::Value& part : s.Ins(0, s.count())) {
    parts.push_back(part.ref);
    part.numbers.resize(CountOf(part.shape));
    numbers.insert(numbers.end(), part.numbers.begin(), part.numbers.end());
  }
  const int64_t axis = s.Int("dimension");
  parts.push_back(s.b.Scalar(axis));
  Operand& result = s.Give(parts.size() == 2 ? parts[0] : s.b.Add("ConcatV2", parts));
  if (axis == 0 && std::ssize(numbers) == CountOf(result.shape)) result.numbers = std::move(numbers);
}

// From the attribute, or in the dynamic form of the op from an operand.
Sizes ForEachAxis(Site& s, std::string_view attribute, int operand) {
  const size_t rank = At(s.operands, 0).rank();
  if (operand < s.count()) return s.b.ElementsOf(s.In(operand), rank);
  const Axes numbers = s.Ints(attribute);
  Require(numbers.size() == rank, "a list has another length than the rank");
  return {numbers.begin(), numbers.end()};
}

void Slice(Site& s) {
  s.Give(s.b.Add("StridedSlice",
                 {s.In(0).ref, s.b.Vector(ForEachAxis(s, "start_indices", 1)),
                  s.b.Vector(ForEachAxis(s, "limit_indices", 2)), s.b.Vector(ForEachAxis(s, "strides", 3))}));
}

void Pad(Site& s) {
  const Sizes lists[] = {ForEachAxis(s, "edge_padding_low", 2), ForEachAxis(s, "edge_padding_high", 3),
                         ForEachAxis(s, "interior_padding", 4)};
  xla::Slides slides;
  for (size_t axis = 0; axis < lists[0].size(); ++axis)
    slides.push_back({lists[0][axis], lists[1][axis], lists[2][axis]});
  s.Give(xla::Pad(s.b, s.In(0), s.In(1).ref, slides));
}

// The scalar operands from `first` on, as a vector.
Ref Starts(Site& s, int first) {
  Refs starts;
  for (const xla::Value& start : s.Ins(first, s.count())) starts.push_back(s.b.Cast(start.ref, DType::kInt64));
  return starts.empty() ? s.b.Const(Tensor(DType::kInt64, {0})) : s.b.Add("Pack", starts);
}

void DynamicSlice(Site& s) {
  s.Give(s.b.Add("XlaDynamicSlice",
                 {s.In(0).ref, Starts(s, 1), s.b.Cast(s.b.Vector(s.Ints("slice_sizes")), DType::kInt64)}));
}

void DimensionSize(Site& s) {
  const xla::Size size = At(s.b.DimsOf(s.In(0)), s.Int("dimension"));
  s.Give(s.b.Scalar(size)).numbers = {size.number};
}

void Forward(Site& s) { s.results = s.operands; }

}  // namespace

void AddShapeRules(Rules& rules) {
  rules["bitcast_convert"] = [](Site& s) {
    s.Give(s.b.Add("Bitcast", {s.In(0).ref}, {{"type", Attr::Type(s.Type().dtype)}}));
  };
  rules["broadcast_in_dim"] = rules["dynamic_broadcast_in_dim"] = Broadcast;
  rules["concatenate"] = Concatenate;
  rules["constant"] = Constant;
  rules["create_token"] = rules["after_all"] = [](Site& s) { s.Give(s.b.Number(0, DType::kBool)); };
  rules["dynamic_slice"] = DynamicSlice;
  rules["dynamic_update_slice"] = [](Site& s) {
    s.Give(s.b.Add("XlaDynamicUpdateSlice", {s.In(0).ref, s.In(1).ref, Starts(s, 2)}));
  };
  rules["get_dimension_size"] = DimensionSize;
  rules["iota"] = rules["dynamic_iota"] = Iota;
  rules["optimization_barrier"] = rules["@Sharding"] = rules["@LayoutConstraint"] = Forward;
  rules["pad"] = rules["dynamic_pad"] = Pad;
  rules["reshape"] = rules["dynamic_reshape"] = Reshape;
  rules["reverse"] = [](Site& s) { s.Give(s.b.Add("ReverseV2", {s.In(0).ref, s.b.Vector(s.Ints("dimensions"))})); };
  rules["slice"] = rules["real_dynamic_slice"] = Slice;
  rules["transpose"] = [](Site& s) { s.Give(s.b.Permuted(s.In(0), s.Ints("permutation")).ref); };
}

}  // namespace tfmini::stablehlo

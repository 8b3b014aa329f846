// The ops that make, join, cut and rearrange tensors. They carry along the values of small integer ones.
#include <algorithm>

#include "registry/ops/array_spec.h"
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

void ShapesOf(RuleContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    const MaybeDims& shape = context.ShapeOf(i);
    context.Set(i, Dims{shape ? Dim(RankOf(*shape)) : Dim()}, shape.value_or(Dims()));
  }
}

void Rank(RuleContext& context) {
  context.Set(0, Dims());
  context.Set(0, Dims(), {RankOf(context.DimsOf(0))});
}

void Fill(RuleContext& context) {
  constexpr int64_t kMostListed = 16;
  const Dims shape = context.Sizes(0);
  const int64_t count = shape.size() == 1 ? shape[0].number().value_or(0) : 0;
  context.Set(0, shape, Dims(count <= kMostListed ? count : 0, context.Value(1)));
}

// What -1 stands for among the sizes of a Reshape. Where a size is 0, TensorFlow leaves it out of the division. So a
// symbol cancels only against an input dimension that it equals, and only if no symbol is left over.
Dim OpenSize(Dims input, const Dims& others) {
  Dim divisor = 1;
  bool has_symbols = false;
  for (const Dim& size : others) {
    if (size.number()) {
      divisor = divisor * size;
      continue;
    }
    const auto same = std::ranges::find_if(input, [&](const Dim& dim) { return AreSame(dim, size); });
    if (same == input.end()) return {};
    input.erase(same);
    has_symbols = true;
  }
  const Dim open = Product(input) / divisor;
  return has_symbols && open.number().value_or(0) == 0 ? Dim() : open;
}

void ExpandDims(RuleContext& context) {
  const Dims& shape = context.DimsOf(0);
  context.Set(0, With(shape, AxisAmong(context.Int(1), RankOf(shape) + 1), 1), context.input(0).values);
}

void Squeeze(RuleContext& context) {
  const Dims& input = context.DimsOf(0);
  const std::vector<int64_t>& axes = context.attrs.Ints("squeeze_dims");
  if (axes.empty() && !IsFullyKnown(NumbersOf(input))) return;
  Dims shape;
  for (int axis = 0; axis < RankOf(input); ++axis) {
    const auto is_this = [&](int64_t named) { return AxisAmong(named, RankOf(input)) == axis; };
    if (axes.empty() ? input[axis] != 1 : std::ranges::none_of(axes, is_this)) shape.push_back(input[axis]);
  }
  context.Set(0, shape, context.input(0).values);
}

void Transpose(RuleContext& context) {
  const Dims order = context.Values(1);
  const Dims input = context.DimsOf(0, RankOf(order));
  Dims shape;
  for (const Dim& place : order) {
    const std::optional<int64_t> axis = place.number();
    shape.push_back(axis ? input[AxisAmong(*axis, RankOf(input))] : Dim());
  }
  context.Set(0, shape);
}

void Pack(RuleContext& context) {
  MaybeDims element;
  for (int i = 0; i < context.num_inputs(); ++i) element = Both(element, context.ShapeOf(i));
  if (!element) return;
  context.Set(0, With(*element, AxisAmong(context.attrs.Int("axis"), RankOf(*element) + 1), context.num_inputs()));
  for (int i = 0; element->empty() && i < context.num_inputs(); ++i)
    context.output(0).values.push_back(context.Value(i));
}

void Unpack(RuleContext& context) {
  const Dims& shape = context.DimsOf(0);
  context.SetAll(Without(shape, AxisAmong(context.attrs.Int("axis"), RankOf(shape))));
  const Dims& values = context.input(0).values;
  for (int i = 0; shape.size() == 1 && i < RankOf(values); ++i) context.output(i).values = {values[i]};
}

// Of inputs [first, first + count).
void Concatenate(RuleContext& context, int first, int count, int64_t named_axis) {
  int rank = 0;
  for (int i = first; i < first + count; ++i) rank = std::max(rank, context.input(i).rank());
  const int axis = AxisAmong(named_axis, rank);
  MaybeDims across;
  Dim length = 0;
  bool has_values = false;
  for (int i = first; i < first + count; ++i) {
    const Dims part = context.DimsOf(i, rank);
    length = length + part[axis];
    across = Both(across, Without(part, axis));
    has_values |= !context.input(i).values.empty();
  }
  if (across) context.Set(0, With(*across, axis, length));
  Dims values;
  for (int i = first; axis == 0 && has_values && i < first + count; ++i)
    values = Joined(std::move(values), context.Values(i));
  context.output(0).values = std::move(values);
}

void Concat(RuleContext& context) {
  const int count = context.num_inputs() - 1;
  Concatenate(context, 0, count, context.Int(count));
}

void QuantizedConcat(RuleContext& context) { Concatenate(context, 1, (context.num_inputs() - 1) / 3, context.Int(0)); }

void Split(RuleContext& context) {
  Dims shape = context.DimsOf(1);
  Dim& dim = shape[AxisAmong(context.Int(0), RankOf(shape))];
  dim = dim / context.num_outputs();
  context.SetAll(shape);
}

void SplitV(RuleContext& context) {
  Dims shape = context.DimsOf(0);
  const int axis = AxisAmong(context.Int(2), RankOf(shape));
  const Dims sizes = context.Values(1);
  Dim rest = shape[axis];
  for (const Dim& size : sizes) rest = size == -1 ? rest : rest - size.AsSize();
  for (int i = 0; i < RankOf(sizes); ++i) {
    shape[axis] = sizes[i] == -1 ? rest : sizes[i];
    context.Set(i, shape);
  }
}

// Elements of a vector whose values are known.
Dims Picked(const Fact& vector, int64_t begin, int64_t step, int64_t count) {
  Dims picked;
  for (int64_t i = 0; !vector.values.empty() && i < count; ++i) picked.push_back(vector.values.at(begin + i * step));
  return picked;
}

void Slice(RuleContext& context) {
  const Dims sizes = context.Values(2);
  Dims shape = context.DimsOf(0, RankOf(sizes));
  Dims begin = context.input(1).values;
  begin.resize(sizes.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = sizes[axis] == -1 ? shape[axis] - begin[axis] : sizes[axis];
  context.Set(0, shape);
  if (shape.size() != 1) return;
  if (const std::optional<int64_t> first = begin[0].number()) {
    context.output(0).values = Picked(context.input(0), *first, 1, shape[0].number().value_or(0));
  }
}

Tensor WithStandIns(const Dims& values, int64_t stand_in) {
  Tensor tensor(DType::kInt64, {std::ssize(values)});
  std::ranges::transform(values, tensor.data<int64_t>(),
                         [&](const Dim& value) { return value.number().value_or(stand_in); });
  return tensor;
}

// Resolves the slice with stand-ins for what is no number, then forgets the dimensions that they decided.
void StridedSlice(RuleContext& context) {
  const Dims& input = context.DimsOf(0);
  const Dims begin = context.Values(1);
  const Dims end = context.Values(2);
  const Dims strides = context.Values(3);
  const SliceMasks masks(context.attrs);
  const SliceSpec spec =
      ResolveStridedSlice(Shape(WithStandIns(input, int64_t{1} << 40).ToVector<int64_t>()), WithStandIns(begin, 0),
                          WithStandIns(end, 0), WithStandIns(strides, 1), masks);
  const auto has = [](uint32_t mask, size_t i) { return ((mask >> i) & 1) != 0; };
  int spare = RankOf(input);
  for (size_t i = 0; i < begin.size(); ++i) spare -= has(masks.ellipsis | masks.new_axis, i) ? 0 : 1;
  Dims shape;
  int axis = 0;
  bool exact = true;
  for (size_t i = 0; i < begin.size(); ++i) {
    if (has(masks.ellipsis, i)) {
      shape = Joined(shape, Part(input, axis, axis + spare));
      axis += spare;
    } else if (has(masks.new_axis, i)) {
      shape.emplace_back(1);
    } else if (has(masks.shrink_axis, i)) {
      exact &= begin[i].number().has_value();
      ++axis;
    } else {
      const Dim& size = input[axis++];
      const bool is_whole =
          strides[i] == 1 && (has(masks.begin, i) || begin[i] == 0) && (has(masks.end, i) || AreSame(end[i], size));
      const bool known = size.number() && strides[i].number() && (begin[i].number() || has(masks.begin, i)) &&
                         (end[i].number() || has(masks.end, i));
      exact &= known;
      shape.push_back(known ? Dim(spec.shape[RankOf(shape)]) : is_whole ? size : Dim());
    }
  }
  context.Set(0, Joined(shape, Part(input, axis, RankOf(input))));
  if (exact && input.size() == 1) {
    context.output(0).values = Picked(context.input(0), spec.begin[0], spec.step[0], spec.extent[0]);
  }
}

// Both of an axis's margins, from a matrix of two columns.
Dim Margins(const Dims& margins, size_t axis) { return margins.at(2 * axis) + margins.at(2 * axis + 1); }

template <int kSign>
void Pad(RuleContext& context) {
  const Dims margins = context.Values(1);
  Dims shape = context.DimsOf(0, RankOf(margins) / 2);
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] + Margins(margins, axis) * kSign;
  context.Set(0, shape);
}

void Tile(RuleContext& context) {
  const Dims times = context.Sizes(1);
  Dims shape = context.DimsOf(0, RankOf(times));
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * times[axis];
  context.Set(0, shape);
}

template <bool kToBatch>
void BatchAndSpace(RuleContext& context) {
  Dims shape = context.DimsOf(0);
  const Dims block = context.Sizes(1);
  const Dims margins = context.Values(2);
  if (shape.size() <= block.size()) return;
  shape[0] = kToBatch ? shape[0] * Product(block) : shape[0] / Product(block);
  for (size_t i = 0; i < block.size(); ++i) {
    Dim& dim = shape[i + 1];
    dim = kToBatch ? (dim + Margins(margins, i)) / block[i] : dim * block[i] - Margins(margins, i);
  }
  context.Set(0, shape);
}

template <bool kToSpace>
void DepthAndSpace(RuleContext& context) {
  context.attrs.Choice("data_format", {"NHWC"});
  const Dims in = context.DimsOf(0, 4);
  const Dim block = context.attrs.Int("block_size");
  context.Set(0, kToSpace ? Dims{in[0], in[1] * block, in[2] * block, in[3] / (block * block)}
                          : Dims{in[0], in[1] / block, in[2] / block, in[3] * block * block});
}

void Bitcast(RuleContext& context) {
  const auto from = static_cast<int64_t>(DTypeSize(context.attrs.Type("T")));
  const auto to = static_cast<int64_t>(DTypeSize(context.attrs.Type("type")));
  context.Set(0, from == to  ? context.DimsOf(0)
                 : from > to ? WithTail(context, 0, 0, {Dim(from) / to})
                             : WithTail(context, 0, 1, {}));
}

void EnsureShape(RuleContext& context) {
  context.Set(0, Both(context.ShapeOf(0), DimsOf(context.attrs.GetShape("shape"))), context.input(0).values);
}

void Reshape(RuleContext& context) {
  const Dims values = context.Values(1);
  Dims shape = context.Sizes(1);
  const auto open = std::ranges::find(values, Dim(-1));
  if (open != values.end() && context.ShapeOf(0)) {
    const auto axis = static_cast<int>(open - values.begin());
    shape[axis] = OpenSize(context.DimsOf(0), Without(shape, axis));
  }
  context.Set(0, shape, context.input(0).values);
}

}  // namespace

void AddArrayOps(OpRecords& ops) {
  ops.Add("Shape", {ShapesOf, kReadsShapes, "x"});
  ops.Add("ShapeN", {ShapesOf, kReadsShapes});
  ops.Add("Rank", {Rank, kReadsShapes});
  ops.Add("Size", {[](RuleContext& c) { c.Set(0, Dims(), {Product(c.ShapeOf(0))}); }, kReadsShapes});
  ops.Add("BroadcastArgs BroadcastGradientArgs ConcatOffset", {Ranks<1>});

  ops.Add("Fill", {Fill, kExpands | kRearranges});
  ops.Add("Tile", {Tile, kExpands | kRearranges});
  ops.Add("BroadcastTo", {SizedBy<1>, kExpands | kRearranges});
  ops.Add("Empty StridedSliceGrad", {SizedBy<0>});
  ops.Add("FakeParam", {});

  ops.Add("Reshape", {Reshape, kView});
  ops.Add("QuantizedReshape", {Quantized<Reshape>});
  ops.Add("ExpandDims", {ExpandDims, kView});
  ops.Add("Squeeze", {Squeeze, kView});
  ops.Add("EnsureShape", {EnsureShape, kView});
  ops.Add("GuaranteeConst Print", {Forward});
  ops.Add("Bitcast", {Bitcast});

  ops.Add("Transpose", {Transpose, kRearranges, "x-"});
  ops.Add("ConjugateTranspose", {Transpose});
  ops.Add("DataFormatVecPermute InvertPermutation", {Like<0>});
  ops.Add("ReverseSequence ReverseV2 Roll", {Like<0>, kRearranges});
  ops.Add("SpaceToBatchND", {BatchAndSpace<true>, kRearranges});
  ops.Add("BatchToSpaceND", {BatchAndSpace<false>, kRearranges});
  ops.Add("DepthToSpace", {DepthAndSpace<true>, kRearranges});
  ops.Add("SpaceToDepth", {DepthAndSpace<false>, kRearranges});

  ops.Add("Pack", {Pack, kRearranges});
  ops.Add("Unpack", {Unpack, kRearranges});
  ops.Add("ConcatV2", {Concat, kRearranges, "xa"});
  ops.Add("QuantizedConcat", {Quantized<QuantizedConcat>});
  ops.Add("ParallelConcat", {[](RuleContext& c) { c.Set(0, WithHead({Dim()}, c, 0, 1)); }});
  ops.Add("Split", {Split, kRearranges, "ax"});
  ops.Add("SplitV", {SplitV, kRearranges, "x-a"});
  ops.Add("Slice", {Slice, kRearranges, "xrr"});
  ops.Add("StridedSlice", {StridedSlice, kRearranges});
  ops.Add("PadV2", {Pad<1>, kRearranges, "xr-"});
  ops.Add("MirrorPad", {Pad<1>, kRearranges, "xr"});
  ops.Add("MirrorPadGrad", {Pad<-1>});
}

}  // namespace tfmini

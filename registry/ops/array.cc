// The ops that make, move and pick elements. They carry along the values of small integer tensors.
#include <algorithm>

#include "core/tensors.h"
#include "ir/facts.h"
#include "registry/ops/array_spec.h"

namespace tfmini {
namespace {

int64_t DimTimes(int64_t a, int64_t b) { return ElementCount(Shape{a, b}); }
int64_t DimOver(int64_t a, int64_t b) { return a >= 0 && b > 0 && a % b == 0 ? a / b : kUnknown; }

// The elements of the first `count` inputs in a row, if some are known.
MaybeInts Joined(const RuleContext& context, int count) {
  MaybeInts joined;
  bool some_known = false;
  for (int i = 0; i < count; ++i) some_known |= !context.input(i).values.empty();
  for (int i = 0; some_known && i < count; ++i) {
    const MaybeInts part = context.Values(i);
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return joined;
}

void ShapesOf(RuleContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    const PartialShape& shape = context.ShapeOf(i);
    context.Set(i, Shape{shape ? shape->rank() : kUnknown}, shape ? ValuesOfDims(*shape) : MaybeInts());
  }
}

void Rank(RuleContext& context) {
  context.Set(0, Shape());
  context.Set(0, Shape(), {context.Dims(0).rank()});
}

void Fill(RuleContext& context) {
  const Shape shape = context.ValuesAsDims(0);
  const bool is_short = shape.rank() == 1 && shape[0] >= 0 && shape[0] <= 16;
  context.Set(0, shape, MaybeInts(is_short ? shape[0] : 0, context.Value(1)));
}

void Reshape(RuleContext& context) {
  Shape shape = context.ValuesAsDims(1);
  if (std::ranges::count(shape, kUnknown) == 1) {
    const auto open = static_cast<int>(std::ranges::find(shape, kUnknown) - shape.begin());
    shape[open] = DimOver(ElementCount(context.ShapeOf(0)), ElementCount(WithAxisRemoved(shape, open)));
  }
  context.Set(0, shape, context.input(0).values);
}

void ExpandDims(RuleContext& context) {
  const Shape& shape = context.Dims(0);
  context.Set(0, WithAxisInserted(shape, NormalizeAxis(context.Int(1), shape.rank() + 1), 1), context.input(0).values);
}

void Squeeze(RuleContext& context) {
  const Shape& input = context.Dims(0);
  const std::vector<int64_t>& axes = context.attrs.Ints("squeeze_dims");
  if (axes.empty() && !IsFullyKnown(input)) return;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto is_this = [&](int64_t named) { return NormalizeAxis(named, input.rank()) == axis; };
    if (axes.empty() ? input[axis] != 1 : std::ranges::none_of(axes, is_this)) shape.push_back(input[axis]);
  }
  context.Set(0, shape, context.input(0).values);
}

void Transpose(RuleContext& context) {
  const MaybeInts order = context.Values(1);
  const Shape input = context.Dims(0, static_cast<int>(order.size()));
  Shape shape;
  for (const MaybeInt axis : order) shape.push_back(axis ? input[NormalizeAxis(*axis, input.rank())] : kUnknown);
  context.Set(0, shape);
}

void Pack(RuleContext& context) {
  PartialShape element;
  for (int i = 0; i < context.num_inputs(); ++i) element = Both(element, context.ShapeOf(i));
  if (!element) return;
  const int axis = NormalizeAxis(context.attrs.Int("axis"), element->rank() + 1);
  context.Set(0, WithAxisInserted(*element, axis, context.num_inputs()));
  for (int i = 0; element->rank() == 0 && i < context.num_inputs(); ++i) {
    context.output(0).values.push_back(context.Value(i));
  }
}

void Unpack(RuleContext& context) {
  const Shape& shape = context.Dims(0);
  context.SetAll(WithAxisRemoved(shape, NormalizeAxis(context.attrs.Int("axis"), shape.rank())));
  const MaybeInts& values = context.input(0).values;
  for (int i = 0; shape.rank() == 1 && i < std::ssize(values); ++i) context.output(i).values = {values[i]};
}

void Concat(RuleContext& context) {
  const int count = context.num_inputs() - 1;
  int rank = 0;
  for (int i = 0; i < count; ++i) rank = std::max(rank, context.ShapeOf(i).value_or(Shape()).rank());
  const int axis = NormalizeAxis(context.Int(count), rank);
  PartialShape across;
  int64_t length = 0;
  for (int i = 0; i < count; ++i) {
    const Shape part = context.Dims(i, rank);
    length = DimSum(length, part[axis]);
    across = Both(across, WithAxisRemoved(part, axis));
  }
  if (across) context.Set(0, WithAxisInserted(*across, axis, length));
  if (axis == 0) context.output(0).values = Joined(context, count);
}

void Split(RuleContext& context) {
  Shape shape = context.Dims(1);
  int64_t& dim = shape[NormalizeAxis(context.Int(0), shape.rank())];
  dim = DimOver(dim, context.num_outputs());
  context.SetAll(shape);
}

void Partwise(RuleContext& context) {
  for (int i = 2; i < context.num_inputs(); ++i) {
    if (context.ShapeOf(i) != Shape()) return;
  }
  context.Set(0, context.ShapeOf(1));
}

void SplitV(RuleContext& context) {
  Shape shape = context.Dims(0);
  const int axis = NormalizeAxis(context.Int(2), shape.rank());
  const Shape sizes = context.ValuesAsDims(1);
  int64_t rest = std::ranges::count(sizes, kUnknown) == 1 ? shape[axis] : kUnknown;
  for (const int64_t size : sizes) rest -= rest >= 0 && size > 0 ? size : 0;
  for (int i = 0; i < sizes.rank(); ++i) {
    shape[axis] = sizes[i] < 0 ? rest : sizes[i];
    context.Set(i, shape);
  }
}

// Elements of a vector whose values are known.
MaybeInts Picked(const Fact& vector, int64_t begin, int64_t step, int64_t count) {
  MaybeInts picked;
  for (int64_t i = 0; !vector.values.empty() && i < count; ++i) picked.push_back(vector.values.at(begin + i * step));
  return picked;
}

void Slice(RuleContext& context) {
  const MaybeInts sizes = context.Values(2);
  Shape shape = context.Dims(0, static_cast<int>(sizes.size()));
  MaybeInts begin = context.input(1).values;
  begin.resize(sizes.size());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t first = begin[axis].value_or(kUnknown);
    const bool to_end = sizes[axis] == -1 && first >= 0 && shape[axis] >= first;
    shape[axis] = to_end ? shape[axis] - first : sizes[axis].value_or(kUnknown);
  }
  context.Set(0, shape);
  if (shape.rank() != 1) return;
  if (const MaybeInt first = begin[0]) context.output(0).values = Picked(context.input(0), *first, 1, shape[0]);
}

Tensor WithStandIns(const MaybeInts& values, int64_t stand_in) {
  Tensor tensor(DType::kInt64, {std::ssize(values)});
  std::ranges::transform(values, tensor.data<int64_t>(), [&](MaybeInt value) { return value.value_or(stand_in); });
  return tensor;
}

// Resolves the slice with stand-ins for what is unknown, then forgets the dimensions that they decided.
void StridedSlice(RuleContext& context) {
  const Shape& input = context.Dims(0);
  const MaybeInts begin = context.Values(1);
  const MaybeInts end = context.Values(2);
  const MaybeInts strides = context.Values(3);
  const SliceMasks masks(context.attrs);
  Shape stand_in = input;
  std::ranges::replace(stand_in, kUnknown, int64_t{1} << 40);
  const SliceSpec spec =
      ResolveStridedSlice(stand_in, WithStandIns(begin, 0), WithStandIns(end, 0), WithStandIns(strides, 1), masks);

  const auto has = [](uint32_t mask, size_t i) { return ((mask >> i) & 1) != 0; };
  int spare = input.rank();
  for (size_t i = 0; i < begin.size(); ++i) spare -= has(masks.ellipsis | masks.new_axis, i) ? 0 : 1;
  Shape shape;
  int axis = 0;
  bool exact = true;
  for (size_t i = 0; i < begin.size(); ++i) {
    if (has(masks.ellipsis, i)) {
      shape = Concatenated(shape, SubShape(input, axis, axis + spare));
      axis += spare;
    } else if (has(masks.new_axis, i)) {
      shape.push_back(1);
    } else if (has(masks.shrink_axis, i)) {
      exact &= begin[i].has_value();
      ++axis;
    } else {
      const bool known =
          input[axis++] >= 0 && strides[i] && (begin[i] || has(masks.begin, i)) && (end[i] || has(masks.end, i));
      exact &= known;
      shape.push_back(known ? spec.shape[shape.rank()] : kUnknown);
    }
  }
  context.Set(0, Concatenated(shape, SubShape(input, axis, input.rank())));
  if (exact && input.rank() == 1) {
    context.output(0).values = Picked(context.input(0), spec.begin[0], spec.step[0], spec.extent[0]);
  }
}

void Gather(RuleContext& context) {
  const Shape& params = context.Dims(0);
  const Shape& indices = context.Dims(1);
  const int64_t given = context.attrs.Int("batch_dims");
  const int batch = NormalizeAxis(given < 0 ? given + indices.rank() : given, indices.rank() + 1);
  const int axis = NormalizeAxis(context.Int(2), params.rank());
  if (axis < batch) return;
  context.Set(0, Concatenated(Concatenated(SubShape(params, 0, axis), SubShape(indices, batch, indices.rank())),
                              SubShape(params, axis + 1, params.rank())));
  if (params.rank() != 1 || context.input(0).values.empty()) return;
  MaybeInts picked;
  for (const int64_t index : context.Ints(1)) picked.push_back(context.input(0).values.at(index));
  context.output(0).values = picked;
}

void GatherNd(RuleContext& context) {
  const Shape& params = context.Dims(0);
  const Shape& indices = context.Dims(1);
  const int last = NormalizeAxis(-1, indices.rank());
  if (indices[last] < 0 || indices[last] > params.rank()) return;
  const Shape cell = SubShape(params, static_cast<int>(indices[last]), params.rank());
  context.Set(0, Concatenated(SubShape(indices, 0, last), cell));
}

// Both of an axis's margins, from a matrix of two columns.
int64_t Margins(const MaybeInts& margins, size_t axis) {
  return DimSum(margins.at(2 * axis).value_or(kUnknown), margins.at(2 * axis + 1).value_or(kUnknown));
}

void Pad(RuleContext& context) {
  const MaybeInts margins = context.Values(1);
  Shape shape = context.Dims(0, static_cast<int>(margins.size() / 2));
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = DimSum(shape[axis], Margins(margins, axis));
  context.Set(0, shape);
}

void Tile(RuleContext& context) {
  const Shape times = context.ValuesAsDims(1);
  Shape shape = context.Dims(0, times.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = DimTimes(shape[axis], times[axis]);
  context.Set(0, shape);
}

void OneHot(RuleContext& context) {
  const Shape& indices = context.Dims(0);
  const int axis = NormalizeAxis(context.attrs.Int("axis"), indices.rank() + 1);
  context.Set(0, WithAxisInserted(indices, axis, context.Value(1).value_or(kUnknown)));
}

void BatchAndSpace(RuleContext& context) {
  Shape shape = context.Dims(0);
  const Shape block = context.ValuesAsDims(1);
  const MaybeInts margins = context.Values(2);
  if (shape.rank() <= block.rank()) return;
  const bool to_batch = context.node.op == "SpaceToBatchND";
  shape[0] = (to_batch ? DimTimes : DimOver)(shape[0], ElementCount(block));
  for (int i = 0; i < block.rank(); ++i) {
    int64_t& dim = shape[i + 1];
    const int64_t margin = Margins(margins, i);
    if (margin < 0 || dim < 0 || block[i] < 0) {
      dim = kUnknown;
    } else {
      dim = to_batch ? DimOver(DimSum(dim, margin), block[i]) : DimTimes(dim, block[i]) - margin;
    }
  }
  context.Set(0, shape);
}

void DepthAndSpace(RuleContext& context) {
  context.attrs.Choice("data_format", {"NHWC"});
  const Shape shape = context.Dims(0, 4);
  const int64_t block = context.attrs.Int("block_size");
  const bool to_space = context.node.op == "DepthToSpace";
  const auto spatial = to_space ? DimTimes : DimOver;
  const auto depth = to_space ? DimOver : DimTimes;
  context.Set(
      0, Shape{shape[0], spatial(shape[1], block), spatial(shape[2], block), depth(shape[3], DimTimes(block, block))});
}

void Where(RuleContext& context) {
  const PartialShape& shape = context.ShapeOf(0);
  context.Set(0, Shape{kUnknown, shape ? shape->rank() : kUnknown});
}

}  // namespace

void AddArrayRules(ShapeRules& rules) {
  rules.Add("Shape ShapeN", ShapesOf);
  rules.Add("Rank", Rank);
  rules.Add("Size",
            [](RuleContext& context) { context.Set(0, Shape(), ValuesOfDims({ElementCount(context.ShapeOf(0))})); });
  rules.Add("Fill", Fill);
  rules.Add(
      "RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal StatelessRandomUniform "
      "StatelessRandomUniformV2 StatelessRandomNormal StatelessRandomNormalV2 StatelessTruncatedNormalV2 Empty "
      "StridedSliceGrad AvgPoolGrad Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
      [](RuleContext& context) { context.Set(0, context.ValuesAsDims(0)); });
  rules.Add("BroadcastTo SparseToDense Conv2DBackpropFilter",
            [](RuleContext& context) { context.Set(0, context.ValuesAsDims(1)); });
  rules.Add("ScatterNd", [](RuleContext& context) { context.Set(0, context.ValuesAsDims(2)); });
  rules.Add("Reshape", Reshape);
  rules.Add("ExpandDims", ExpandDims);
  rules.Add("Squeeze", Squeeze);
  rules.Add("Transpose ConjugateTranspose", Transpose);
  rules.Add("Pack", Pack);
  rules.Add("Unpack", Unpack);
  rules.Add("ConcatV2", Concat);
  rules.Add("Split", Split);
  rules.Add("SplitV", SplitV);
  rules.Add("_Partwise", Partwise);
  rules.Add("Slice", Slice);
  rules.Add("StridedSlice", StridedSlice);
  rules.Add("GatherV2", Gather);
  rules.Add("GatherNd", GatherNd);
  rules.Add("PadV2 MirrorPad", Pad);
  rules.Add("Tile", Tile);
  rules.Add("OneHot", OneHot);
  rules.Add("SpaceToBatchND BatchToSpaceND", BatchAndSpace);
  rules.Add("SpaceToDepth DepthToSpace", DepthAndSpace);
  rules.Add("Where", Where);
  rules.Add("Unique", [](RuleContext& context) {
    context.Set(0, Shape{kUnknown});
    context.Set(1, context.Dims(0, 1));
  });
}

}  // namespace tfmini

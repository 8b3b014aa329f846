// Leaves fewer steps where a graph takes a tensor apart and treats the parts alike.
#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

// One of the equal parts of a tensor along an axis.
struct Share {
  int axis;
  int64_t count;
  int64_t index;
};

std::optional<Share> ShareTakenBy(const Graph& graph, const Node& slice) {
  const MaybeDims& dims = graph.FactOf(slice.inputs[0]).shape;
  const Fact& begin = graph.FactOf(slice.inputs[1]);
  const Fact& size = graph.FactOf(slice.inputs[2]);
  const Dims& sizes = size.values;
  if (!dims || begin.rank() != 1 || size.rank() != 1 || begin.values.size() != dims->size() ||
      sizes.size() != dims->size())
    return {};
  std::optional<Share> share;
  for (int axis = 0; axis < std::ssize(*dims); ++axis) {
    const int64_t first = begin.values[axis].number().value_or(-1);
    if (first == 0 && (sizes[axis] == -1 || AreSame(sizes[axis], (*dims)[axis]))) continue;
    const int64_t whole = (*dims)[axis].number().value_or(0);
    const int64_t width = sizes[axis].number().value_or(0);
    if (share || width <= 0 || first < 0 || first >= whole || first % width != 0 || whole % width != 0) return {};
    share = {axis, whole / width, first / width};
  }
  return share;
}

// Slices that take most of a tensor's equal parts become one Split, which reads it once.
void MergeSlices(Rewriter& rewriter) {
  constexpr int64_t kFewestSlices = 4;
  const Graph& graph = rewriter.graph();
  std::map<std::tuple<Edge, int, int64_t, std::vector<Edge>>, std::map<NodeId, int64_t>> families;
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = graph[id];
    const std::optional<Share> share = node.op == op::kSlice ? ShareTakenBy(graph, node) : std::nullopt;
    if (!share) continue;
    families[{node.inputs[0], share->axis, share->count, rewriter.ContextOf({id}, {node.inputs[0]})}][id] =
        share->index;
  }
  for (const auto& [key, slices] : families) {
    const auto& [input, axis, count, context] = key;
    if (std::ssize(slices) < kFewestSlices || 2 * std::ssize(slices) < count) continue;
    const std::string name = graph[slices.begin()->first].name;
    const DType dtype = graph.TypeOf(input);
    Node split = {.name = name,
                  .op = OpOf(op::kSplit),
                  .inputs = {rewriter.AddConst(name + "/axis", Tensor::Scalar(axis)), input},
                  .after = context,
                  .attrs = {{"T", Attr::Type(dtype)}, {"num_split", Attr::Int(count)}},
                  .types = std::vector(count, dtype)};
    for (const auto& [slice, index] : slices) {
      if (graph[slice].name != name) split.absorbed.push_back(graph[slice].name);
    }
    const NodeId parts = rewriter.Add(std::move(split)).node;
    for (const auto& [slice, index] : slices) rewriter.Forward(slice, {parts, static_cast<int32_t>(index)});
  }
}

// The same element-wise op on each part, with a scalar for each.
struct Stage {
  NodeId first_node;
  int operand;  // Which input takes the scalars.
  std::vector<Edge> scalars;
};

// Moves `parts` back past a stage.
std::optional<Stage> StageBefore(Rewriter& rewriter, std::vector<Edge>& parts, NodeSet& replaced) {
  const Graph& graph = rewriter.graph();
  const Node& first = graph[parts[0].node];
  if (first.op->axes != "b" || first.inputs.size() != 2 || !GivesFloat32(first)) return {};
  Stage stage = {parts[0].node, graph.FactOf(first.inputs[1]).rank() == 0 ? 1 : 0};
  const bool commutes = first.op.IsAnyOf({op::kAddV2, op::kMul});
  for (Edge& part : parts) {
    const Node& node = graph[part.node];
    if (node.op != first.op || node.attrs != first.attrs || rewriter.UsesOf(part.node) != 1) return {};
    const auto is_scalar = [&](int input) { return graph.FactOf(node.inputs[input]).rank() == 0; };
    const int operand = commutes && !is_scalar(stage.operand) ? 1 - stage.operand : stage.operand;
    if (!is_scalar(operand)) return {};
    stage.scalars.push_back(node.inputs[operand]);
    replaced.insert(std::exchange(part, node.inputs[1 - operand]).node);
  }
  return stage;
}

// What broadcasts each scalar over its part of a tensor. `shape` is that of the result, but for leading ones.
Edge Spread(Rewriter& rewriter, const std::string& name, const std::vector<Edge>& scalars, const Shape& shape) {
  const Graph& graph = rewriter.graph();
  const auto is_like_first = [&](Edge scalar) {
    const Tensor* value = graph.ConstantAt(scalar);
    const Tensor* first = graph.ConstantAt(scalars[0]);
    return scalar == scalars[0] || (value != nullptr && first != nullptr && AreIdentical(*value, *first));
  };
  if (std::ranges::all_of(scalars, is_like_first)) return scalars[0];
  const Attr floats = Attr::Type(DType::kFloat32);
  Node pack = {.name = name + "/operand",
               .op = OpOf(op::kPack),
               .attrs = {{"N", Attr::Int(shape[0])}, {"T", floats}, {"axis", Attr::Int(0)}},
               .types = {DType::kFloat32}};
  for (const Edge scalar : scalars) pack.inputs.insert(pack.inputs.end(), shape[0] / std::ssize(scalars), scalar);
  const Edge row = rewriter.Add(std::move(pack));
  if (shape.rank() == 1) return row;
  const Tensor sizes = Tensor::From<int64_t>({shape.rank()}, {shape.begin(), shape.end()});
  return rewriter.Add({.name = name + "/spread",
                       .op = OpOf(op::kReshape),
                       .inputs = {row, rewriter.AddConst(name + "/shape", sizes)},
                       .attrs = {{"T", floats}, {"Tshape", Attr::Type(DType::kInt64)}},
                       .types = {DType::kFloat32}});
}

// Split, the same arithmetic with scalars on each part, and ConcatV2 become that arithmetic on the whole.
void JoinParts(Rewriter& rewriter, NodeId id) {
  constexpr int64_t kLongestAxis = 64;
  const Graph& graph = rewriter.graph();
  const Node& concat = graph[id];
  std::vector<Edge> parts(concat.inputs.begin(), concat.inputs.end() - 1);
  std::vector<Stage> stages;
  NodeSet replaced;
  while (graph[parts[0].node].op != op::kSplit) {
    std::optional<Stage> stage = StageBefore(rewriter, parts, replaced);
    if (!stage) return;
    stages.insert(stages.begin(), *std::move(stage));
  }
  const NodeId split = parts[0].node;
  if (graph[split].types.size() != parts.size() || rewriter.UsesOf(split) != std::ssize(parts)) return;
  for (int32_t port = 0; port < std::ssize(parts); ++port) {
    if (parts[port] != Edge{split, port}) return;
  }
  Edge value = graph[split].inputs[1];
  const Shape dims = ShapeAt(graph, value).value_or(Shape());
  const auto axis_at = [&](Edge edge) {
    const Tensor* axis = graph.ConstantAt(edge);
    const int64_t given = axis != nullptr && axis->rank() == 0 ? IntAt(*axis, 0) : dims.rank();
    return given < 0 ? given + dims.rank() : given;
  };
  const int64_t axis = axis_at(graph[split].inputs[0]);
  if (axis < 0 || axis >= dims.rank() || axis != axis_at(concat.inputs.back())) return;
  Shape spread = FilledShape(dims.rank() - static_cast<int>(axis), 1);
  spread[0] = dims[static_cast<int>(axis)];
  if (spread[0] <= 0 || spread[0] > kLongestAxis || spread[0] % std::ssize(parts) != 0) return;
  for (const Stage& stage : stages) {
    const Node& like = graph[stage.first_node];
    Node whole = {.name = like.name, .op = like.op, .inputs = {value, value}, .attrs = like.attrs, .types = like.types};
    whole.inputs[stage.operand] = Spread(rewriter, like.name, stage.scalars, spread);
    value = rewriter.Add(std::move(whole));
  }
  replaced.insert(split);
  rewriter.Forward(id, value, replaced);
}

}  // namespace

void MergeSplits(Rewriter& rewriter) {
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (rewriter[id].op == op::kConcatV2 && rewriter[id].inputs.size() > 2) JoinParts(rewriter, id);
  }
  MergeSlices(rewriter);
}

}  // namespace tfmini

#include <algorithm>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/shapes.h"
#include "registry/ops/ids.h"
#include "registry/ops/joined_gathers.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// The floats in an item of the first axis. 0 unless they are known.
int64_t ItemSize(const Graph& graph, Edge edge) {
  const Dims dims = graph.FactOf(edge).shape.value_or(Dims());
  return dims.size() < 2 ? 0 : Product(Without(dims, 0)).number().value_or(0);
}

bool IsEmbedding(const Graph& graph, const Node& node) {
  const Tensor* table = node.op == op::kGatherV2 ? graph.ConstantAt(node.inputs[0]) : nullptr;
  return table != nullptr && table->rank() == 2 && IntsAt(graph, node.inputs[2]) == Shape{0} &&
         node.attrs.Int("batch_dims") == 0;
}

// The gather that only `part` reads, through a view that keeps the items at most. Else -1.
NodeId EmbeddingAt(Rewriter& rewriter, Edge part, int64_t floats) {
  const Graph& graph = rewriter.graph();
  if (rewriter.SoleReader(part.node) < 0) return -1;
  if (const Node& view = graph[part.node]; view.op->Has(kView) && !IsStructural(view)) {
    // A size that the view fixes is a check that has to stay.
    const Dim items = view.facts[0].shape.value_or(Dims(1))[0];
    part = view.inputs[0];
    if (ItemSize(graph, part) == 0 || items != graph.FactOf(part).shape.value_or(Dims(1))[0]) return -1;
  }
  return rewriter.SoleReader(part.node) >= 0 && IsEmbedding(graph, graph[part.node]) && ItemSize(graph, part) == floats
             ? part.node
             : -1;
}

void Join(Rewriter& rewriter, NodeId id) {
  constexpr int kFewest = 3;
  const Graph& graph = rewriter.graph();
  const Node& node = graph[id];
  const bool stacks = node.op == op::kPack;
  const Shape result = ShapeAt(graph, {id, 0}).value_or(Shape());
  const Shape axes = stacks ? Shape{node.attrs.Int("axis")} : IntsAt(graph, node.inputs.back()).value_or(Shape());
  const int64_t axis = axes.rank() != 1 ? 0 : axes[0] < 0 ? axes[0] + result.rank() : axes[0];
  if (ItemSize(graph, {id, 0}) == 0 || axis < 1 || axis >= result.rank() ||
      DimProduct(result, 1, static_cast<int>(axis)) != 1)
    return;

  JoinedGathers joined;
  joined.item = WithAxisRemoved(result, 0);
  Node fused = {.op = OpOf(op::kJoinedGathers)};
  NodeSet nodes = {id};
  for (const Edge part : std::span(node.inputs).first(node.inputs.size() - (stacks ? 0 : 1))) {
    const int64_t floats = ItemSize(graph, part);
    // The kernel checks only the first axes.
    Shape shape = ShapeAt(graph, part).value_or(Shape());
    if (floats == 0 || shape.rank() != result.rank() - (stacks ? 1 : 0)) return;
    if (stacks) shape = WithAxisInserted(shape, static_cast<int>(axis), 1);
    for (int i = 1; i < shape.rank(); ++i) {
      if (i != axis && shape[i] != result[i]) return;
    }
    const NodeId gather = EmbeddingAt(rewriter, part, floats);
    joined.parts.push_back({gather >= 0, floats});
    if (gather < 0) {
      fused.inputs.push_back(part);
      continue;
    }
    nodes.insert({gather, part.node});
    fused.inputs.insert(fused.inputs.end(), graph[gather].inputs.begin(), graph[gather].inputs.begin() + 2);
  }
  if (std::ranges::count(joined.parts, true, &JoinedGathers::Part::is_gathered) < kFewest) return;
  fused.params = std::make_shared<const JoinedGathers>(std::move(joined));
  rewriter.Fuse(nodes, std::move(fused));
}

}  // namespace

void JoinGathers(Rewriter& rewriter) {
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (rewriter[id].op.IsAnyOf({op::kPack, op::kConcatV2}) && GivesFloat32(rewriter[id])) Join(rewriter, id);
  }
}

}  // namespace tfmini

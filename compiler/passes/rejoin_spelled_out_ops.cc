#include <cmath>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"

namespace tfmini {
namespace {

// Those of a reduction, counted from the front. None unless they are constant and distinct, and the rank is known.
std::set<int64_t> ReducedAxes(const Graph& graph, const Node& node) {
  const int rank = node.op->Has(kReduces) ? graph.FactOf(node.inputs[0]).rank() : -1;
  std::set<int64_t> axes;
  for (const int64_t axis : (rank > 0 ? IntsAt(graph, node.inputs[1]) : std::nullopt).value_or(Shape())) {
    if (axis < -rank || axis >= rank || !axes.insert((axis + rank) % rank).second) return {};
  }
  return axes;
}

// minimum(relu(x), 6), and maximum(-inf, x), which is how JAX gives a maximum its first value.
void FromClamp(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const Node& node = graph[id];
  for (const int side : {0, 1}) {
    const std::optional<float> bound = ScalarAt(graph, node.inputs[side]);
    const Edge other = node.inputs[1 - side];
    const Node& source = graph[other.node];
    if (node.op == op::kMinimum && bound == 6 && source.op == op::kRelu && rewriter.SoleReader(other.node) == id) {
      return rewriter.Replace(id, NewNode(graph, node.name, op::kRelu6, source.inputs), {other.node});
    }
    if (node.op == op::kMaximum && bound == -INFINITY) return rewriter.Forward(id, other);
  }
}

void FromExpandedReduction(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const NodeId source = graph[id].inputs[0].node;
  if (rewriter.SoleReader(source) != id ||
      ReducedAxes(graph, graph[source]) != std::set<int64_t>{UnitAxisOf(graph, graph[id])} ||
      graph[source].attrs.Bool("keep_dims")) {
    return;
  }
  Node reduction = graph[source];
  reduction.attrs.Set("keep_dims", Attr::Bool(true));
  reduction.facts.clear();
  reduction.name = graph[id].name;
  rewriter.Replace(id, std::move(reduction), {source});
}

void FromDividedSum(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const NodeId sum = graph[id].inputs[0].node;
  const std::set<int64_t> axes = graph[sum].op == op::kSum ? ReducedAxes(graph, graph[sum]) : std::set<int64_t>();
  if (axes.empty() || rewriter.SoleReader(sum) != id) return;
  const Dims dims = graph.FactOf(graph[sum].inputs[0]).shape.value_or(Dims());
  Dim count = 1;
  for (const int64_t axis : axes) count = count * dims[axis];
  const std::optional<float> divisor = ScalarAt(graph, graph[id].inputs[1]);
  if (!divisor || *divisor <= 0 || static_cast<double>(count.number().value_or(0)) != *divisor) return;
  Node mean = graph[sum];
  mean.op = OpOf(op::kMean);
  mean.name = graph[id].name;
  rewriter.Replace(id, std::move(mean), {sum});
}

// exp(x - max(x)) / sum(exp(x - max(x))), along the last axis.
void FromNormalizedExponentials(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const auto reduces_rows = [&graph](NodeId reduction, OpId op, Edge x) {
    const Node& node = graph[reduction];
    return node.op == op && node.inputs[0] == x && node.attrs.Bool("keep_dims") &&
           ReducedAxes(graph, node) == std::set<int64_t>{graph.FactOf(x).rank() - 1};
  };
  const Edge exp = graph[id].inputs[0];
  const NodeId sum = graph[id].inputs[1].node;
  if (graph[exp.node].op != op::kExp || !reduces_rows(sum, op::kSum, exp)) return;
  const NodeId shifted = graph[exp.node].inputs[0].node;
  if (graph[shifted].op != op::kSub) return;
  const Edge x = graph[shifted].inputs[0];
  const NodeId max = graph[shifted].inputs[1].node;
  if (reduces_rows(max, op::kMax, x) && rewriter.IsClosed({max, shifted, exp.node, sum, id})) {
    rewriter.Replace(id, NewNode(graph, graph[id].name, op::kSoftmax, {x}), {max, shifted, exp.node, sum});
  }
}

}  // namespace

void RejoinSpelledOutOps(Rewriter& rewriter) {
  // Each step matches what those before it make.
  const std::pair<OpId, void (*)(Rewriter&, NodeId)> steps[] = {{op::kMinimum, FromClamp},
                                                                {op::kMaximum, FromClamp},
                                                                {op::kExpandDims, FromExpandedReduction},
                                                                {op::kRealDiv, FromDividedSum},
                                                                {op::kRealDiv, FromNormalizedExponentials}};
  for (const auto& [op, rejoin] : steps) {
    for (NodeId id = 0; id < rewriter.size(); ++id) {
      if (rewriter[id].op == op && GivesFloat32(rewriter[id])) rejoin(rewriter, id);
    }
    if (!rewriter.Commit()) continue;
    Simplify(rewriter);
    rewriter.Commit();
  }
}

}  // namespace tfmini

#include "compiler/passes/recurrent/neighbours.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "compiler/passes/recurrent/edges.h"
#include "ir/guards.h"
#include "registry/ops/ids.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini::recurrent {
namespace {

// For a node that comes to read `kept` in place of its inputs.
std::vector<Edge> ContextOfNode(const Graph& graph, NodeId id, const std::vector<Edge>& kept) {
  return ContextOf(graph, {{id, 0}}, kept, [](NodeId /*node*/) { return false; });
}

Edge PastIdentities(const Graph& graph, Edge edge) {
  while (graph[edge.node].op == op::kIdentity) edge = graph[edge.node].inputs[0];
  return edge;
}

// For each node, the most recurrent layers on a way that leads to it. Layers of one level do not depend on each other,
// and joining any of them makes no cycle. Empty if that is not settled after a few sweeps.
std::vector<int> Levels(const Graph& graph, const Frames& frames) {
  constexpr int kMostSweeps = 8;
  std::vector<int> levels(graph.size());
  std::vector<int> entering(frames.count());  // An Exit may come before the Enters that it depends on.
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const std::vector<int> before = entering;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      int level = node.op == op::kExit ? entering[frames.Of(id)] : 0;
      for (const std::vector<Edge>* edges : {&node.inputs, &node.after}) {
        for (const Edge edge : *edges) level = std::max(level, edge.node < id ? levels[edge.node] : 0);
      }
      levels[id] = level + (node.op == op::kRecurrent ? 1 : 0);
      if (node.op == op::kEnter) entering[frames.OfOutputs(id)] = std::max(entering[frames.OfOutputs(id)], level);
    }
    if (entering == before) return levels;
  }
  return {};
}

// The forward layer of each pair comes first.
std::vector<std::pair<NodeId, NodeId>> FindPairs(const Graph& graph) {
  const Frames frames(graph);
  const Guards guards(graph, frames);
  const std::vector<int> levels = Levels(graph, frames);
  std::map<std::tuple<Edge, int, FrameId, GuardId>, std::vector<NodeId>> unpaired;
  std::vector<std::pair<NodeId, NodeId>> pairs;
  for (NodeId id = 0; id < std::ssize(levels); ++id) {
    const auto* spec = graph[id].As<RecurrentSpec>();
    if (spec == nullptr) continue;
    std::vector<NodeId>& others = unpaired[{graph[id].inputs[0], levels[id], frames.Of(id), guards.Running(id)}];
    const auto other =
        std::ranges::find_if(others, [&](NodeId earlier) { return spec->IsLike(*graph[earlier].As<RecurrentSpec>()); });
    if (other == others.end()) {
      others.push_back(id);
      continue;
    }
    const bool swaps = graph[*other].As<RecurrentSpec>()->directions[0].backward;
    pairs.emplace_back(swaps ? id : *other, swaps ? *other : id);
    others.erase(other);
  }
  return pairs;
}

// Gives the outputs of both, side by side.
Edge Pair(Graph& graph, NodeId first, NodeId second) {
  Node both = graph[first];
  const Node& other = graph[second];
  RecurrentSpec spec = *both.As<RecurrentSpec>();
  spec.directions.push_back(other.As<RecurrentSpec>()->directions[0]);
  both.params = std::make_shared<const RecurrentSpec>(spec);
  both.inputs.insert(both.inputs.end(), other.inputs.begin() + 1, other.inputs.end());
  both.after.insert(both.after.end(), other.after.begin(), other.after.end());
  both.types.insert(both.types.end(), other.types.begin() + 1, other.types.end());
  both.absorbed.push_back(other.name);
  both.absorbed.insert(both.absorbed.end(), other.absorbed.begin(), other.absorbed.end());
  const Edge y = {graph.Add(std::move(both)), 0};
  const NodeId halves = NodeAdder(graph, graph[y.node].name, {}).Halves(y);
  for (const int32_t half : {0, 1}) {
    const NodeId old = half == 0 ? first : second;
    graph.Redirect({old, Edge::kNodeItself}, {y.node, Edge::kNodeItself});
    graph.Redirect({old, 0}, {halves, half});
    for (int32_t port = 1; port <= spec.state_count(); ++port) {
      graph.Redirect({old, port}, {y.node, port + half * spec.state_count()});
    }
  }
  return y;
}

}  // namespace

void CancelRearrangements(Graph& graph) {
  std::set<Edge> sequences;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == op::kRecurrent) sequences.insert({graph[id].inputs[0], {id, 0}});
  }
  // From the end, so that each node still sees the whole chain that leads to it.
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    Node& node = graph[id];
    const bool measures = node.op == op::kShape;
    if (!measures && !node.op.IsAnyOf({op::kTranspose, op::kReverseV2, op::kReverseSequence})) continue;
    const Rearranged whole = {measures ? node.inputs[0] : Edge{id, 0}};
    for (auto value = whole.Deeper(graph); value; value = value->Deeper(graph)) {
      const bool is_same =
          !value->swapped && value->reversed_axis < 0 && graph[value->source.node].op == op::kRecurrent;
      if (!sequences.contains(value->source) || (!measures && !is_same)) continue;
      const std::vector<Edge> context = ContextOfNode(graph, id, {value->source});
      const Tensor axes = Tensor::From<int32_t>({3}, {value->swapped ? 1 : 0, value->swapped ? 0 : 1, 2});
      BecomeIdentity(
          node,
          measures ? NodeAdder(graph, node.name, context).Dims(value->source, axes, node.types[0]) : value->source,
          context);
      break;
    }
  }
}

void PairDirections(Graph& graph) {
  const NodeId count = graph.size();
  std::map<std::vector<Edge>, Edge> joined;
  for (const auto& [first, second] : FindPairs(graph)) joined[{{first, 0}, {second, 0}}] = Pair(graph, first, second);
  for (NodeId id = 0; id < count; ++id) {
    Node& node = graph[id];
    if (node.op != op::kConcatV2 || node.inputs.size() != 3 || !IsLastAxis(graph, node.inputs[2], 3)) continue;
    const auto both = joined.find({PastIdentities(graph, node.inputs[0]), PastIdentities(graph, node.inputs[1])});
    if (both != joined.end()) BecomeIdentity(node, both->second, ContextOfNode(graph, id, both->first));
  }
}

}  // namespace tfmini::recurrent

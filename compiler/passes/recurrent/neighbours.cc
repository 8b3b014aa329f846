#include "compiler/passes/recurrent/neighbours.h"

#include <algorithm>
#include <set>

#include "compiler/passes/recurrent/edges.h"
#include "ir/guards.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini::recurrent {
namespace {

// For a node that comes to read `kept` in place of its inputs.
std::vector<Edge> ContextOfNode(const Graph& graph, NodeId id, Edge kept) {
  return ContextOf(graph, {{id, 0}}, {kept}, [](NodeId /*node*/) { return false; });
}

Edge PastIdentities(const Graph& graph, Edge edge) {
  while (graph[edge.node].op == "Identity") edge = graph[edge.node].inputs[0];
  return edge;
}

bool DependsOn(const Graph& graph, NodeId late, NodeId early) {
  std::vector<bool> needed(late + 1);
  needed[late] = true;
  for (NodeId id = late; id > early; --id) {
    for (const std::vector<Edge>* edges : {&graph[id].inputs, &graph[id].after}) {
      for (const Edge edge : *edges) {
        if (needed[id] && edge.node < id) needed[edge.node] = true;
      }
    }
  }
  return needed[early];
}

bool AreAlike(RecurrentSpec a, RecurrentSpec b) {
  if (a.directions.size() != 1 || b.directions.size() != 1) return false;
  a.directions.clear();
  b.directions.clear();
  return a.ToAttrs() == b.ToAttrs();
}

void Pair(Graph& graph, NodeId first, NodeId second) {
  RecurrentSpec spec = RecurrentSpec::FromAttrs(graph[first].attrs);
  spec.directions.push_back(RecurrentSpec::FromAttrs(graph[second].attrs).directions[0]);
  if (spec.directions[0].backward) {
    std::swap(first, second);
    std::swap(spec.directions[0], spec.directions[1]);
  }
  Node both = graph[first];
  const Node& other = graph[second];
  both.attrs = spec.ToAttrs();
  both.inputs.insert(both.inputs.end(), other.inputs.begin() + 1, other.inputs.end());
  both.after.insert(both.after.end(), other.after.begin(), other.after.end());
  both.types.insert(both.types.end(), other.types.begin() + 1, other.types.end());
  both.absorbed.push_back(other.name);
  both.absorbed.insert(both.absorbed.end(), other.absorbed.begin(), other.absorbed.end());
  const Edge y = {graph.Add(std::move(both)), 0};

  for (NodeId id = 0; id < y.node; ++id) {
    Node& node = graph[id];
    if (node.op != "ConcatV2" || node.inputs.size() != 3 || !IsLastAxis(graph, node.inputs[2], 3)) continue;
    if (PastIdentities(graph, node.inputs[0]) != Edge{first, 0} ||
        PastIdentities(graph, node.inputs[1]) != Edge{second, 0}) {
      continue;
    }
    BecomeIdentity(node, y, ContextOfNode(graph, id, {first, 0}));
  }
  const NodeId halves = NodeAdder(graph, graph[y.node].name, {}).Halves(y);
  for (const int32_t half : {0, 1}) {
    const NodeId old = half == 0 ? first : second;
    graph.Redirect({old, Edge::kNodeItself}, {y.node, Edge::kNodeItself});
    graph.Redirect({old, 0}, {halves, half});
    for (int32_t port = 1; port <= spec.state_count(); ++port) {
      graph.Redirect({old, port}, {y.node, port + half * spec.state_count()});
    }
  }
  graph.Prune();
}

bool PairTwo(Graph& graph) {
  const Frames frames(graph);
  const Guards guards(graph, frames);
  std::map<Edge, std::vector<NodeId>> readers;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op != kRecurrentOp) continue;
    std::vector<NodeId>& earlier = readers[node.inputs[0]];
    for (const NodeId other : earlier) {
      if (frames.Of(other) != frames.Of(id) || guards.Running(other) != guards.Running(id) ||
          !AreAlike(RecurrentSpec::FromAttrs(graph[other].attrs), RecurrentSpec::FromAttrs(node.attrs)) ||
          DependsOn(graph, id, other)) {
        continue;
      }
      Pair(graph, other, id);
      return true;
    }
    earlier.push_back(id);
  }
  return false;
}

}  // namespace

void CancelRearrangements(Graph& graph) {
  std::set<Edge> sequences;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == kRecurrentOp) sequences.insert({graph[id].inputs[0], {id, 0}});
  }
  // From the end, so that each node still sees the whole chain that leads to it.
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    Node& node = graph[id];
    const bool measures = node.op == "Shape";
    if (!measures && node.op != "Transpose" && !node.op.starts_with("Reverse")) continue;
    const Rearranged whole = {measures ? node.inputs[0] : Edge{id, 0}};
    for (auto value = whole.Deeper(graph); value; value = value->Deeper(graph)) {
      const bool is_same = !value->swapped && value->reversed_axis < 0 && graph[value->source.node].op == kRecurrentOp;
      if (!sequences.contains(value->source) || (!measures && !is_same)) continue;
      const std::vector<Edge> context = ContextOfNode(graph, id, value->source);
      const Tensor axes = Tensor::From<int32_t>({3}, {value->swapped ? 1 : 0, value->swapped ? 0 : 1, 2});
      BecomeIdentity(
          node,
          measures ? NodeAdder(graph, node.name, context).Dims(value->source, axes, node.types[0]) : value->source,
          context);
      break;
    }
  }
  graph.Prune();
}

void PairDirections(Graph& graph) {
  while (PairTwo(graph)) {
  }
}

}  // namespace tfmini::recurrent

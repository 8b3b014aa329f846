#include <algorithm>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "registry/ops/chain_spec.h"

namespace tfmini {
namespace {

bool CanLink(const Node& node) { return GivesFloat32(node) && node.op->Has(kChains); }

// The values from outside that the nodes read, but for constant scalars.
std::vector<Edge> InputsOf(const Graph& graph, const NodeSet& nodes) {
  std::vector<Edge> inputs;
  for (const NodeId id : nodes) {
    for (const Edge input : graph[id].inputs) {
      if (nodes.contains(input.node) || ScalarAt(graph, input) || std::ranges::count(inputs, input) > 0) continue;
      inputs.push_back(input);
    }
  }
  return inputs;
}

// Later nodes are tried first, so that all the readers of a node have had their turn before it.
NodeSet ChainEndingAt(Rewriter& rewriter, NodeId last) {
  const Graph& graph = rewriter.graph();
  NodeSet nodes;
  for (NodeSet waiting = {last}; !waiting.empty() && nodes.size() < kMostChainOps;) {
    const NodeId id = waiting.extract(std::prev(waiting.end())).value();
    if (id != last && !rewriter.IsReadOnlyBy(id, nodes)) continue;
    nodes.insert(id);
    if (InputsOf(graph, nodes).size() > kMostChainInputs) {
      nodes.erase(id);
      continue;
    }
    for (const Edge input : graph[id].inputs) {
      if (CanLink(graph[input.node])) waiting.insert(input.node);
    }
  }
  return nodes;
}

}  // namespace

void FuseChains(Rewriter& rewriter, size_t fewest_ops) {
  const Graph& graph = rewriter.graph();
  std::vector<bool> taken(graph.size());
  for (NodeId id = rewriter.size() - 1; id >= 0; --id) {
    if (taken[id] || !CanLink(graph[id])) continue;
    const NodeSet nodes = ChainEndingAt(rewriter, id);
    if (nodes.size() < fewest_ops) continue;
    for (const NodeId member : nodes) taken[member] = true;
    rewriter.Fuse(nodes, {.op = OpOf(op::kChain), .inputs = InputsOf(graph, nodes)});
  }
}

}  // namespace tfmini

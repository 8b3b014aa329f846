#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/schedule/program.h"

namespace tfmini {
namespace {

// The nodes that run even if every control input is dropped.
std::vector<bool> NeededForTheirValues(const Graph& graph) {
  std::vector<bool> needed(graph.size());
  for (const Edge fetch : graph.fetches) needed[fetch.node] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const Edge input : graph[id].inputs) needed[input.node] = true;
  }
  return needed;
}

}  // namespace

bool IsStructural(const Node& node) {
  return node.op == kFeedOp || std::ranges::find(ExecutorOps(), node.op) != ExecutorOps().end();
}

void Simplify(Graph& graph) {
  const std::vector<bool> needed = NeededForTheirValues(graph);
  // Waiting for an idle node means nothing: it is always live, no effect comes before it, and any work that it stands
  // for is done anyway.
  std::vector<bool> idle(graph.size());
  const auto is_idle = [&idle](Edge edge) { return idle[edge.node]; };
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    std::erase_if(node.after, is_idle);
    const bool does_nothing = node.is_const() || node.op == kFeedOp || node.op == "NoOp" || node.op == "Identity";
    idle[id] = (does_nothing || (needed[id] && !node.stateful && !IsStructural(node))) && node.after.empty() &&
               std::ranges::all_of(node.inputs, is_idle);

    const Edge itself{id, Edge::kNodeItself};
    if (node.op == "NoOp" && node.after.size() == 1) graph.Redirect(itself, node.after[0]);
    if (node.op != "Identity") continue;
    const Edge input = graph.Resolve(node.inputs[0]);
    std::erase_if(node.after, [&](Edge edge) { return graph.Resolve(edge) == input; });
    if (!node.after.empty()) continue;
    graph.Redirect({id, 0}, input);
    graph.Redirect(itself, input);
  }
  graph.Prune();
}

}  // namespace tfmini

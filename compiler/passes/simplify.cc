#include <algorithm>

#include "compiler/passes/passes.h"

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

void Simplify(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  const std::vector<bool> needed = NeededForTheirValues(graph);
  // Waiting for an idle node means nothing: it is always live, no effect comes before it, and any work that it stands
  // for is done anyway.
  std::vector<bool> idle(graph.size());
  const auto is_idle = [&idle](Edge edge) { return idle[edge.node]; };
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto drop_control_inputs = [&](const auto& is_needless) {
      if (std::ranges::any_of(node.after, is_needless)) std::erase_if(rewriter.Edit(id).after, is_needless);
    };
    drop_control_inputs(is_idle);
    const bool does_nothing =
        node.is_const() || node.op == op::kFeed || node.op == op::kNoOp || node.op == op::kIdentity;
    idle[id] = (does_nothing || (needed[id] && !node.stateful && !IsStructural(node))) && node.after.empty() &&
               std::ranges::all_of(node.inputs, is_idle);

    const Edge itself{id, Edge::kNodeItself};
    if (node.op == op::kNoOp && node.after.size() == 1) rewriter.Redirect(itself, node.after[0]);
    if (node.op != op::kIdentity) continue;
    const Edge input = graph.Resolve(node.inputs[0]);
    drop_control_inputs([&](Edge edge) { return graph.Resolve(edge) == input; });
    if (!node.after.empty()) continue;
    rewriter.Redirect({id, 0}, input);
    rewriter.Redirect(itself, input);
  }
}

}  // namespace tfmini

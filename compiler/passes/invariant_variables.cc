#include <algorithm>

#include "compiler/passes/passes.h"
#include "ir/frames.h"

namespace tfmini {
namespace {

// Whether a variable goes round its loop untouched. If so, `after` has gained what it waits for on the way.
bool IsUntouched(const Graph& graph, const LoopVariable& variable, std::vector<Edge>& after) {
  const Node* node = &graph[variable.next.node];
  for (;; node = &graph[node->inputs[0].node]) {
    after.insert(after.end(), node->after.begin(), node->after.end());
    if (graph[node->inputs[0].node].op != op::kIdentity) break;
  }
  const Node& fork = graph[node->inputs[0].node];
  return fork.op == op::kSwitch && node->inputs[0].port == 1 && fork.inputs[0] == Edge{variable.merge, 0} &&
         graph[fork.inputs[1].node].op == op::kLoopCond;
}

}  // namespace

void MakeUntouchedVariablesInvariant(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  const Frames frames(graph);
  if (frames.count() == 1) return;
  std::vector<bool> index_is_read(graph.size());
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    for (const Edge input : graph[id].inputs) index_is_read[input.node] = index_is_read[input.node] || input.port == 1;
  }
  const std::vector<int> uses = graph.CountUses();
  for (FrameId frame = 0; frame < frames.count(); ++frame) {
    const std::vector<LoopVariable>& variables = frames[frame].variables;
    // A variable that stays keeps the others' readers in step with the iterations.
    const auto pivot = std::ranges::find_if(variables, [&](const LoopVariable& variable) {
      std::vector<Edge> unused;
      return !IsUntouched(graph, variable, unused);
    });
    if (pivot == variables.end()) continue;
    for (const LoopVariable& variable : variables) {
      std::vector<Edge> after;
      if (!IsUntouched(graph, variable, after) || index_is_read[variable.merge] || uses[variable.first.node] != 1)
        continue;
      std::vector<Edge>& next_after = rewriter.Edit(pivot->next.node).after;
      next_after.insert(next_after.end(), after.begin(), after.end());
      rewriter.Edit(variable.first.node).attrs.Set("is_constant", Attr::Bool(true));
      Node& merge = rewriter.Edit(variable.merge);
      Node identity = IdentityNode(merge.name, variable.first, merge.types[0]);
      identity.after = std::move(merge.after);
      identity.after.push_back({pivot->merge, 0});
      merge = std::move(identity);
    }
  }
}

}  // namespace tfmini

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
    if (graph[node->inputs[0].node].op != "Identity") break;
  }
  const Node& fork = graph[node->inputs[0].node];
  return fork.op == "Switch" && node->inputs[0].port == 1 && fork.inputs[0] == Edge{variable.merge, 0} &&
         graph[fork.inputs[1].node].op == "LoopCond";
}

}  // namespace

void MakeUntouchedVariablesInvariant(Graph& graph) {
  const Frames frames(graph);
  if (frames.count() == 1) return;
  std::vector<bool> index_is_read(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Edge input : graph[id].inputs) index_is_read[input.node] = index_is_read[input.node] || input.port == 1;
  }
  const std::vector<int> uses = graph.CountUses();
  bool changed = false;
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
      Node& merge = graph[variable.merge];
      if (!IsUntouched(graph, variable, after) || index_is_read[variable.merge] || uses[variable.first.node] != 1)
        continue;
      std::vector<Edge>& next_after = graph[pivot->next.node].after;
      next_after.insert(next_after.end(), after.begin(), after.end());
      graph[variable.first.node].attrs.Set("is_constant", Attr::Bool(true));
      merge.after.push_back({pivot->merge, 0});
      merge.op = "Identity";
      merge.inputs = {variable.first};
      merge.types.resize(1);
      merge.attrs = {{"T", Attr::Type(merge.types[0])}};
      changed = true;
    }
  }
  if (changed) graph.Prune();
}

}  // namespace tfmini

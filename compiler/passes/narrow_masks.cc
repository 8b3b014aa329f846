#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"

namespace tfmini {

void NarrowMasks(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (graph[id].op != op::kSelectV2) continue;
    const NodeId both = graph[id].inputs[0].node;
    if (graph[both].op != op::kLogicalAnd) continue;
    const NodeId ones = graph[both].inputs[0].node;
    const Tensor* value = graph[ones].op == op::kFill ? graph.ConstantAt(graph[ones].inputs[1]) : nullptr;
    if (value == nullptr || value->rank() != 0 || !*value->data<bool>()) continue;
    const NodeId shape = graph[ones].inputs[0].node;
    if (graph[shape].op != op::kShape || graph[shape].inputs[0] != graph[id].inputs[1]) continue;
    Node select = graph[id];
    select.inputs[0] = graph[both].inputs[1];
    rewriter.Replace(id, std::move(select), {both, ones, shape});
  }
}

}  // namespace tfmini

// Chooses how values are stored. A change of type is always a Cast node, so folding and the verifier see it.
#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"

namespace tfmini {
namespace {

Node CastNode(const Graph& graph, std::string name, Edge value, DType to) {
  return {
      .name = std::move(name),
      .op = OpOf(op::kCast),
      .inputs = {value},
      .attrs = {{"DstT", Attr::Type(to)}, {"SrcT", Attr::Type(graph.TypeOf(value))}, {"Truncate", Attr::Bool(false)}},
      .types = {to}};
}

// Makes a node with one output work on values of type `stored`, in place of those of its attr T.
void StoreAs(Rewriter& rewriter, NodeId id, DType stored) {
  const Graph& graph = rewriter.graph();
  Node node = graph[id];
  const DType declared = std::exchange(node.types[0], stored);
  node.attrs.Set("T", Attr::Type(stored));
  for (Edge& input : node.inputs) {
    if (graph.TypeOf(input) == declared) input = rewriter.Add(CastNode(graph, node.name + "/input", input, stored));
  }
  const std::string name = node.name + "/output";
  const Edge result = rewriter.Add(std::move(node));
  rewriter.ReplaceOutputs(id, {CastNode(graph, name, result, declared)});
}

}  // namespace

void WidenHalfProducts(Rewriter& rewriter) {
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = rewriter[id];
    if (!node.op->Has(kTakesEpilogue) || node.body || rewriter.graph().ConstantAt(node.inputs[1]) == nullptr) continue;
    if (node.types[0] == DType::kFloat16 || node.types[0] == DType::kBFloat16) StoreAs(rewriter, id, DType::kFloat32);
  }
}

}  // namespace tfmini

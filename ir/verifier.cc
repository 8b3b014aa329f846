#include "ir/verifier.h"

#include <algorithm>

#include "core/shapes.h"
#include "ir/body.h"
#include "ir/frames.h"
#include "ir/infer.h"

namespace tfmini {
namespace {

void Require(bool holds, const Node& node, std::string_view fault) {
  if (!holds) Fail(ErrorCode::kInternal, "{} {}", node.Label(), fault);
}

void VerifyEdges(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto exists = [&](Edge edge) {
    return edge.node >= 0 && edge.node < graph.size() && edge.port < std::ssize(graph[edge.node].types);
  };
  for (const Edge input : node.inputs) {
    Require(exists(input) && input.port >= 0, node, "reads an output that does not exist");
    const bool closes_loop = node.op == op::kMerge && IsNextIteration(graph[input.node]);
    Require(input.node < id || closes_loop, node, "comes before its input");
  }
  for (const Edge edge : node.after)
    Require(exists(edge) && edge.node < id, node, "has a control input that does not come before it");
}

void VerifyTypes(const Graph& graph, const Node& node) {
  Require(node.is_const() == (node.op == op::kConst), node, "is a constant without a value, or the reverse");
  if (node.is_const()) Require(node.types == std::vector{node.value.dtype()}, node, "has another type than its value");
  if (!node.op->Has(kView) && node.op != op::kMerge) return;
  for (size_t i = 0; i < (node.op == op::kMerge ? node.inputs.size() : 1); ++i) {
    Require(graph.TypeOf(node.inputs.at(i)) == node.types.at(0), node,
            "changes the type of the value that it passes on");
  }
}

void VerifyBody(const Node& node, const std::vector<DType>& input_types) {
  const Body& body = *node.body;
  const auto type_at = [&](Edge edge) {
    const bool has_source = edge.node == kOuterInput || static_cast<size_t>(edge.node) < body.nodes.size();
    Require(has_source, node, "has a body that reads a node which does not exist");
    const std::vector<DType>& types = edge.node == kOuterInput ? input_types : body.nodes[edge.node].types;
    Require(static_cast<size_t>(edge.port) < types.size(), node, "has a body that reads a value which does not exist");
    return types[edge.port];
  };
  for (const Node& part : body.nodes) {
    std::vector<DType> types(part.inputs.size());
    std::ranges::transform(part.inputs, types.begin(), type_at);
    if (part.body) VerifyBody(part, types);
  }
  Require(std::ranges::equal(body.results, node.types, {}, type_at), node, "has other outputs than its body");
}

// Only numbers can be compared, since each inference has its own symbols.
void VerifyFacts(const Graph& graph) {
  Graph fresh;
  for (NodeId id = 0; id < graph.size(); ++id) fresh.Add(graph[id]);
  InferFacts(fresh);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    Require(node.facts.empty() || node.facts.size() == node.types.size(), node, "has facts for other outputs");
    for (size_t port = 0; port < node.facts.size(); ++port) {
      const MaybeDims& kept = node.facts[port].shape;
      const MaybeDims& found = fresh[id].facts[port].shape;
      Require(AreCompatible(NumbersOf(kept), NumbersOf(found)), node,
              fmt::format("is said to have shape {}, but its inputs give {}", ToString(kept), ToString(found)));
    }
  }
}

}  // namespace

void Verify(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    VerifyEdges(graph, id);
    VerifyTypes(graph, node);
    Require(node.on_device || !node.is_narrow, node, "is narrow on the host");
    if (node.body && !node.is_narrow) VerifyBody(node, graph.InputTypes(node));
  }
  static_cast<void>(Frames(graph));
  VerifyFacts(graph);
}

}  // namespace tfmini

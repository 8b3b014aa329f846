#include "compiler/passes/matching.h"

#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "ir/body.h"
#include "ir/infer.h"

namespace tfmini {

const std::vector<NodeId>& GraphIndex::ReadersOf(NodeId id) {
  if (readers_.empty()) {
    uses_ = graph_.CountUses();
    readers_.resize(graph_.size());
    for (NodeId reader = 0; reader < graph_.size(); ++reader) {
      for (const Edge input : graph_[reader].inputs) readers_[input.node].push_back(reader);
    }
  }
  return readers_[id];
}

NodeId GraphIndex::SoleReader(NodeId id) {
  const std::vector<NodeId>& readers = ReadersOf(id);
  return readers.size() == 1 && uses_[id] == 1 ? readers[0] : -1;
}

bool GraphIndex::IsReadOnlyBy(NodeId id, const NodeSet& nodes) {
  const std::vector<NodeId>& readers = ReadersOf(id);
  return std::ssize(readers) == uses_[id] &&
         std::ranges::all_of(readers, [&nodes](NodeId reader) { return nodes.contains(reader); });
}

bool GraphIndex::IsClosed(const NodeSet& nodes) {
  return std::all_of(nodes.begin(), std::prev(nodes.end()), [&](NodeId id) { return IsReadOnlyBy(id, nodes); });
}

const PartialShape& GraphIndex::ShapeOf(Edge edge) {
  if (shapes_.empty()) shapes_ = InferShapes(graph_);
  return edge.node < std::ssize(shapes_) ? shapes_[edge.node][edge.port] : unknown_;
}

std::optional<float> ScalarAt(const Graph& graph, Edge edge) {
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || value->dtype() != DType::kFloat32 || value->rank() != 0) return std::nullopt;
  return *value->data<float>();
}

std::optional<Shape> IntsAt(const Graph& graph, Edge edge) {
  constexpr int64_t kLongest = 16;
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || !IsInteger(value->dtype()) || value->rank() > 1 || value->size() > kLongest) return {};
  return Shape(IntsFromTensor(*value));
}

void Replace(Graph& graph, const NodeSet& nodes, Node fused) {
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    (id == *nodes.begin() ? fused.name : fused.absorbed.emplace_back()) = node.name;
    fused.absorbed.insert(fused.absorbed.end(), node.absorbed.begin(), node.absorbed.end());
    fused.after.insert(fused.after.end(), node.after.begin(), node.after.end());
    for (const Edge input : node.inputs) {
      if (!nodes.contains(input.node) && std::ranges::count(fused.inputs, input) == 0) {
        KeepContextOf(graph, input, fused.after);
      }
    }
  }
  Node& last = graph[*nodes.rbegin()];
  fused.types = last.types;
  last = std::move(fused);
}

void ReplaceKeepingParts(Graph& graph, const NodeSet& nodes, Node fused) {
  std::vector<Node> parts;
  std::map<NodeId, NodeId> numbers;
  const auto inside = [&](Edge edge) -> Edge {
    if (nodes.contains(edge.node)) return {numbers[edge.node], edge.port};
    const auto index = static_cast<int32_t>(std::ranges::find(fused.inputs, edge) - fused.inputs.begin());
    if (index < std::ssize(fused.inputs)) return {kOuterInput, index};
    if (ScalarAt(graph, edge) || IntsAt(graph, edge)) {
      parts.push_back({.op = "Const", .types = {graph.TypeOf(edge)}, .value = *graph.ConstantAt(edge)});
      return {static_cast<NodeId>(parts.size() - 1), 0};
    }
    fused.inputs.push_back(edge);
    return {kOuterInput, index};
  };
  for (const NodeId id : nodes) {
    Node part = graph[id];
    for (Edge& input : part.inputs) input = inside(input);
    numbers[id] = static_cast<NodeId>(parts.size());
    parts.push_back(std::move(part));
  }
  fused.attrs.Set(kPartsAttr, PackParts(std::move(parts)));
  Replace(graph, nodes, std::move(fused));
}

}  // namespace tfmini

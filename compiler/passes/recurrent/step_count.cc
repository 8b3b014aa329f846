#include "compiler/passes/recurrent/step_count.h"

#include <algorithm>

#include "compiler/passes/recurrent/edges.h"
#include "registry/ops/ids.h"

namespace tfmini::recurrent {

StepCount::StepCount(const Graph& graph, Edge sequence) : graph_(graph), sequence_(Forwarded(graph, sequence)) {
  const Fact& fact = graph.FactOf(sequence);
  if (fact.rank() > 0) steps_ = fact.shape->front();
}

bool StepCount::Is(Edge edge) const {
  const Fact& fact = graph_.FactOf(edge);
  if (fact.rank() == 0 && !fact.values.empty() && AreSame(fact.values[0], steps_)) return true;
  // A sequence of unknown rank has no facts, but the edge may be the first element of its shape.
  edge = SourceOfIntegers(graph_, edge);
  const Node& node = graph_[edge.node];
  const auto mask = [&node](const char* name) { return node.attrs.Int(name); };
  const bool is_first = node.op == op::kStridedSlice
                            ? HoldsInts(graph_, node.inputs[1], {0}) && mask("shrink_axis_mask") == 1 &&
                                  mask("ellipsis_mask") == 0 && mask("new_axis_mask") == 0 && mask("begin_mask") == 0
                            : node.op == op::kUnpack && edge.port == 0;
  const Node* shape = is_first ? Producer(graph_, node.inputs[0], op::kShape) : nullptr;
  return shape != nullptr && Forwarded(graph_, shape->inputs[0]) == sequence_;
}

bool StepCount::IsCountedBy(Edge edge) const {
  if (const Node* range = Producer(graph_, edge, op::kRange)) {
    return RealAt(graph_, range->inputs[0]) == 0 && Is(range->inputs[1]) && RealAt(graph_, range->inputs[2]) == 1;
  }
  const std::optional<std::vector<int64_t>> values = IntsAt(graph_, edge);
  int64_t next = 0;
  return values && Is(std::ssize(*values)) && std::ranges::all_of(*values, [&next](int64_t i) { return i == next++; });
}

bool StepCount::Contains(Edge bound, int depth) const {
  const Node* least = depth > 0 ? Producer(graph_, bound, op::kMinimum) : nullptr;
  if (least == nullptr) return Is(bound);
  return Contains(least->inputs[0], depth - 1) || Contains(least->inputs[1], depth - 1);
}

bool StepCount::IsWithin(Edge bound, std::optional<Edge> lengths, int depth) const {
  const Node& node = graph_[Source(graph_, bound).node];
  const auto operand = [&](int i) { return depth > 0 && IsWithin(node.inputs[i], lengths, depth - 1); };
  if (node.op == op::kMinimum) return operand(0) && operand(1);
  if (node.op == op::kMaximum) return operand(0) || operand(1);
  if (node.op == op::kMax) return lengths == SourceOfIntegers(graph_, node.inputs[0]);
  const std::optional<int64_t> known = steps_.number();
  return Is(bound) || (known && RealAt(graph_, bound) >= static_cast<double>(*known));
}

}  // namespace tfmini::recurrent

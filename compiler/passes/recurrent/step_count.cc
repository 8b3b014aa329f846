#include "compiler/passes/recurrent/step_count.h"

#include <algorithm>

#include "compiler/passes/recurrent/edges.h"

namespace tfmini::recurrent {

StepCount::StepCount(const Graph& graph, const std::vector<std::vector<PartialShape>>& shapes, Edge sequence)
    : graph_(graph), origin_(Origin({sequence, 0})) {
  const PartialShape& shape = shapes[sequence.node][sequence.port];
  if (shape && shape->rank() > 0) known_ = (*shape)[0];
}

StepCount::Dim StepCount::Origin(Dim dim) const {
  for (;;) {
    dim.tensor = Forwarded(graph_, dim.tensor);
    const Node& node = graph_[dim.tensor.node];
    if (node.op == "Transpose") {
      const std::optional<std::vector<int64_t>> order = IntsAt(graph_, node.inputs[1]);
      if (!order || dim.axis < 0 || dim.axis >= std::ssize(*order)) return dim;
      dim.axis = (*order)[dim.axis];
    } else if (node.op != "ReverseV2" && node.op != "ReverseSequence") {
      return dim;
    }
    dim.tensor = node.inputs[0];
  }
}

bool StepCount::Is(Edge edge) const {
  edge = SourceOfIntegers(graph_, edge);
  if (const std::optional<double> value = RealAt(graph_, edge))
    return known_ >= 0 && *value == static_cast<double>(known_);
  const Node& node = graph_[edge.node];
  int64_t axis = edge.port;
  if (node.op == "StridedSlice") {
    const std::optional<std::vector<int64_t>> begin = IntsAt(graph_, node.inputs[1]);
    const auto mask = [&node](const char* name) { return node.attrs.Int(name); };
    if (!begin || begin->size() != 1 || mask("shrink_axis_mask") != 1 || mask("begin_mask") != 0 ||
        mask("ellipsis_mask") != 0 || mask("new_axis_mask") != 0) {
      return false;
    }
    axis = begin->front();
  } else if (node.op != "Unpack") {
    return false;
  }
  const Node* shape = Producer(graph_, node.inputs[0], "Shape");
  return shape != nullptr && Origin({shape->inputs[0], axis}) == origin_;
}

bool StepCount::IsCountedBy(Edge edge) const {
  if (const Node* range = Producer(graph_, edge, "Range")) {
    return RealAt(graph_, range->inputs[0]) == 0 && Is(range->inputs[1]) && RealAt(graph_, range->inputs[2]) == 1;
  }
  const std::optional<std::vector<int64_t>> values = IntsAt(graph_, edge);
  int64_t next = 0;
  return values && Is(std::ssize(*values)) && std::ranges::all_of(*values, [&next](int64_t i) { return i == next++; });
}

bool StepCount::Contains(Edge bound, int depth) const {
  const Node* least = depth > 0 ? Producer(graph_, bound, "Minimum") : nullptr;
  if (least == nullptr) return Is(bound);
  return Contains(least->inputs[0], depth - 1) || Contains(least->inputs[1], depth - 1);
}

bool StepCount::IsWithin(Edge bound, std::optional<Edge> lengths, int depth) const {
  const Node& node = graph_[Source(graph_, bound).node];
  const auto operand = [&](int i) { return depth > 0 && IsWithin(node.inputs[i], lengths, depth - 1); };
  if (node.op == "Minimum") return operand(0) && operand(1);
  if (node.op == "Maximum") return operand(0) || operand(1);
  if (node.op == "Max") return lengths == SourceOfIntegers(graph_, node.inputs[0]);
  return Is(bound) || (known_ >= 0 && RealAt(graph_, bound) >= static_cast<double>(known_));
}

}  // namespace tfmini::recurrent

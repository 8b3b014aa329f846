// Detectors suppress boxes class by class, in thousands of steps that each do next to nothing.
// These passes leave fewer of them.
#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/passes/passes.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

// Gives `node` the name and the control inputs of one that it replaces, and the context of an input that it drops.
void Absorb(const Graph& graph, Node& node, const Node& other, std::optional<Edge> dropped_input = {}) {
  node.after.insert(node.after.end(), other.after.begin(), other.after.end());
  if (dropped_input) KeepContextOf(graph, *dropped_input, node.after);
  node.absorbed.push_back(other.name);
}

// The Where behind a Reshape that flattens it, if nothing else reads that.
const Node* FlattenedWhere(const Graph& graph, const Node& reshape, const std::vector<int>& uses) {
  if (reshape.op != "Reshape" || reshape.on_device) return nullptr;
  const Node& where = graph[reshape.inputs[0].node];
  if (where.op != "Where" || where.on_device || uses[reshape.inputs[0].node] != 1) return nullptr;
  const Tensor* shape = graph.ConstantAt(reshape.inputs[1]);
  return shape != nullptr && shape->shape() == Shape{1} && IntAt(*shape, 0) == -1 ? &where : nullptr;
}

bool MergeWheres(Graph& graph) {
  const std::vector<int> uses = graph.CountUses();
  bool changed = false;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (const Node* where = FlattenedWhere(graph, node, uses)) {
      Node merged = *where;
      merged.op = "_FlatWhere";
      Absorb(graph, merged, node, node.inputs[1]);
      node = std::move(merged);
      changed = true;
    } else if (node.op == "Cast" && node.types[0] == DType::kInt32 && !node.on_device &&
               graph[node.inputs[0].node].op == "_FlatWhere" && uses[node.inputs[0].node] == 1) {
      Node merged = graph[node.inputs[0].node];
      merged.types = node.types;
      Absorb(graph, merged, node);
      node = std::move(merged);
    }
  }
  return changed;
}

// Slices that differ only in their first column.
bool MergeColumnSlices(Graph& graph) {
  constexpr size_t kFewestSlices = 4;
  std::map<std::tuple<Edge, Edge, std::set<Edge>>, std::vector<NodeId>> families;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const Tensor* begin = node.op == "Slice" && !node.on_device ? graph.ConstantAt(node.inputs[1]) : nullptr;
    if (begin == nullptr || begin->shape() != Shape{2} || IntAt(*begin, 0) != 0) continue;
    // Wider slices are copied as quickly one by one, and need not all be held at once.
    const Node& size = graph[node.inputs[2].node];
    const bool is_packed = size.op == "Pack" && size.inputs.size() == 2;
    const Tensor* width = graph.ConstantAt(is_packed ? size.inputs[1] : node.inputs[2]);
    if (width == nullptr || width->size() == 0 || IntAt(*width, width->size() - 1) != 1) continue;
    std::vector<Edge> context = node.after;
    KeepContextOf(graph, node.inputs[1], context);
    families[{node.inputs[0], node.inputs[2], {context.begin(), context.end()}}].push_back(id);
  }
  bool changed = false;
  for (const auto& [shared, slices] : families) {
    if (slices.size() < kFewestSlices) continue;
    const auto& [input, size, context] = shared;
    Node merged{.name = graph[slices[0]].name, .op = "_SliceColumns", .inputs = {input, size}};
    merged.after.assign(context.begin(), context.end());
    std::vector<int64_t> columns;
    for (const NodeId slice : slices) {
      graph.Redirect({slice, Edge::kNodeItself}, {graph.size(), Edge::kNodeItself});
      graph.Redirect({slice, 0}, {graph.size(), static_cast<int32_t>(columns.size())});
      columns.push_back(IntAt(*graph.ConstantAt(graph[slice].inputs[1]), 1));
      merged.types.push_back(graph[slice].types[0]);
      if (slice != slices[0]) merged.absorbed.push_back(graph[slice].name);
    }
    merged.attrs.Set("columns", Attr::Ints(std::move(columns)));
    graph.Add(std::move(merged));
    changed = true;
  }
  return changed;
}

bool IsPartwiseOperator(const Node& node) {
  constexpr std::string_view kOperators[] = {"AddV2", "Maximum", "Minimum", "Mul", "RealDiv", "Sub"};
  return std::ranges::find(kOperators, node.op) != std::end(kOperators);
}

// By node. Ranks are seldom known inside a detector's loop, so the kernel checks this guess.
std::vector<bool> LikelyScalars(const Graph& graph) {
  std::vector<bool> likely(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.is_const()) {
      likely[id] = node.value.rank() == 0;
    } else if (IsPartwiseOperator(node)) {
      likely[id] = likely[node.inputs[0].node] && likely[node.inputs[1].node];
    } else if (ForwardsInput(node) || node.op == "Cast") {
      likely[id] = likely[node.inputs[0].node];
    } else {
      likely[id] = node.op == "Unpack" || (node.op == "StridedSlice" && node.attrs.Int("shrink_axis_mask") == 1);
    }
  }
  return likely;
}

// Follows the inputs of a ConcatV2 back, through the same operators on each, to the outputs of one Split.
class PartwiseMatcher {
 public:
  explicit PartwiseMatcher(const Graph& graph)
      : graph_(graph), uses_(graph.CountUses()), scalars_(LikelyScalars(graph)) {}

  std::optional<Node> Match(const Node& concat) const {
    if (concat.op != "ConcatV2" || concat.inputs.size() < 2 || concat.types[0] != DType::kFloat32) return {};
    std::vector<Edge> parts(concat.inputs.begin(), concat.inputs.end() - 1);
    Node merged{.name = concat.name, .op = "_Partwise", .after = concat.after, .types = concat.types};
    std::vector<std::string> operators;
    while (graph_[parts[0].node].op != "Split") {
      operators.insert(operators.begin(), graph_[parts[0].node].op);
      if (!StepBack(parts, operators[0], merged)) return {};
    }
    const Node& split = graph_[parts[0].node];
    const Tensor* split_axis = graph_.ConstantAt(split.inputs[0]);
    const Tensor* concat_axis = graph_.ConstantAt(concat.inputs.back());
    if (split_axis == nullptr || concat_axis == nullptr || !AreIdentical(*split_axis, *concat_axis)) return {};
    if (operators.empty() || split.types.size() != parts.size() || uses_[parts[0].node] != std::ssize(parts)) return {};
    for (int32_t port = 0; port < std::ssize(parts); ++port) {
      if (parts[port] != Edge{parts[0].node, port}) return {};
    }
    merged.inputs.insert(merged.inputs.begin(), split.inputs.begin(), split.inputs.end());
    merged.attrs.Set("operators", Attr::Strings(std::move(operators)));
    Absorb(graph_, merged, split, concat.inputs.back());
    return merged;
  }

 private:
  bool StepBack(std::vector<Edge>& parts, const std::string& op, Node& merged) const {
    for (size_t i = 0; i < parts.size(); ++i) {
      const Node& node = graph_[parts[i].node];
      if (node.op != op || !IsPartwiseOperator(node) || uses_[parts[i].node] != 1) return false;
      const int scalar = (op == "AddV2" || op == "Mul") && scalars_[node.inputs[0].node] ? 0 : 1;
      if (!scalars_[node.inputs[scalar].node]) return false;
      parts[i] = node.inputs[1 - scalar];
      merged.inputs.insert(merged.inputs.begin() + static_cast<int64_t>(i), node.inputs[scalar]);
      Absorb(graph_, merged, node);
    }
    return true;
  }

  const Graph& graph_;
  std::vector<int> uses_;
  std::vector<bool> scalars_;
};

}  // namespace

void MergePartwiseOps(Graph& graph) {
  const PartwiseMatcher matcher(graph);
  bool changed = false;
  for (NodeId id = 0; id < graph.size(); ++id) {
    std::optional<Node> merged = matcher.Match(graph[id]);
    if (!merged) continue;
    graph[id] = *std::move(merged);
    changed = true;
  }
  if (changed) graph.Prune();
}

void MergeHostSteps(Graph& graph) {
  const bool wheres = MergeWheres(graph);
  if (MergeColumnSlices(graph) || wheres) graph.Prune();
}

}  // namespace tfmini

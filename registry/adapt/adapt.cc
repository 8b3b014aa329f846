#include "registry/adapt/adapt.h"

#include <algorithm>

#include "core/errors.h"
#include "registry/adapt/rewrite.h"
#include "registry/opdefs/complete_attrs.h"
#include "registry/opdefs/releases.h"

namespace tfmini {
namespace {

// Up to this producer, a Placeholder's empty shape meant any shape.
constexpr int kLastLoosePlaceholder = 21;

const Adaptations& AllAdaptations() {
  static const Adaptations table = [] {
    Adaptations rows;
    AddRetiredOps(rows);
    AddCompositeOps(rows);
    AddChangedSignatures(rows);
    AddLayouts(rows);
    AddFusedOps(rows);
    AddStringHandles(rows);
    return rows;
  }();
  return table;
}

bool Is(const Node& node, std::string_view op) {
  const std::string_view name = node.op.name();
  return name == op || (name.starts_with("Ref") && name.substr(3) == op);
}

// For each node in a loop, the Enter or the loop's Merge that its first inputs lead back to; -1 for the others.
// A control input from there puts a new constant in the same loop.
std::vector<NodeId> LoopAnchors(const Graph& graph) {
  std::vector<NodeId> anchors(graph.size(), -1);
  std::vector<NodeId> outer(graph.size(), -1);  // Of an anchor: the anchor around its loop.
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto earlier = std::ranges::find_if(node.inputs, [id](Edge edge) { return edge.node < id; });
    if (earlier == node.inputs.end() && node.after.empty()) continue;
    const NodeId source = (earlier != node.inputs.end() ? *earlier : node.after[0]).node;
    const NodeId inherited = anchors[source];
    if (Is(node, "Enter")) {
      anchors[id] = id;
      outer[id] = inherited;
    } else if (Is(node, "Merge") && Is(graph[source], "Enter")) {
      anchors[id] = id;
      outer[id] = outer[source];
    } else {
      anchors[id] = Is(node, "Exit") && inherited >= 0 ? outer[inherited] : inherited;
    }
  }
  return anchors;
}

std::string Listed(const std::vector<std::string_view>& ops) {
  std::string text;
  for (const std::string_view op : ops) text += fmt::format("{}{}", text.empty() ? "" : ", ", op);
  return text;
}

void AdaptNode(RewriteScope& scope, NodeId id, NodeId anchor) {
  const Node& node = scope.graph[id];
  if (node.op.is_plugin()) return;
  const OpRegistry& ops = scope.context.ops;
  const std::string op(node.op.name());
  const auto found = scope.table.find(op);
  try {
    if (found != scope.table.end()) {
      const Adaptation& adaptation = found->second;
      Rewrite rewrite(scope, id, anchor);
      adaptation.apply(rewrite);
      if (node.op.name() != op && !adaptation.targets.empty()) rewrite.Note("runs as " + Listed(adaptation.targets));
    } else if (ops.Variants(op).size() > 1 && ops.Match(op, node.attrs, scope.graph.InputTypes(node)).outdated) {
      Fail(ErrorCode::kUnsupported, "it has an old signature of the op that tfmini cannot adapt; feed its output");
    }
  } catch (const Error&) {
    RethrowWithContext(NodeLabel(node.name, op));
  }
}

// A handle that changed from string to resource may have readers that cannot follow.
void CheckHandleReaders(const Graph& graph, const OpRegistry& ops) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const std::vector<DType> types = graph.InputTypes(node);
    if (std::ranges::find(types, DType::kResource) == types.end()) continue;
    const OpDef* def = ops.Find(node.op.name(), node.attrs, types);
    if (def != nullptr && !Fits(*def, types, node.attrs)) {
      Fail(ErrorCode::kUnsupported, "{}: it reads the handle of a TensorArray or a Stack as a string", node.Label());
    }
  }
}

}  // namespace

void AdaptGraph(Graph& graph, const AdaptContext& context) {
  RewriteScope scope{graph, context, AllAdaptations()};
  const std::vector<NodeId> anchors = LoopAnchors(graph);
  bool has_string_handles = false;
  for (NodeId id = 0; id < std::ssize(anchors); ++id) {
    has_string_handles |= MakesStringHandle(graph[id].op.name());
    AdaptNode(scope, id, anchors[id]);
  }
  graph.Prune();
  if (has_string_handles) CheckHandleReaders(graph, context.ops);
}

std::vector<std::string_view> AdaptsTo(std::string_view op) {
  const auto found = AllAdaptations().find(op);
  return found == AllAdaptations().end() ? std::vector<std::string_view>() : found->second.targets;
}

std::vector<std::string_view> AdaptedOpNames() {
  std::vector<std::string_view> names;
  for (const auto& [op, adaptation] : AllAdaptations()) {
    if (!adaptation.targets.empty()) names.push_back(op);
  }
  return names;
}

PartialShape DeclaredShape(const NodeDef& placeholder, int producer) {
  const Attr* attr = placeholder.attrs.Find("shape");
  if (attr == nullptr || attr->is_list || attr->kind != Attr::Kind::kShape) return std::nullopt;
  const bool loose = placeholder.op == op::kPlaceholder.name && producer <= kLastLoosePlaceholder;
  return loose && attr->shapes[0] == Shape() ? std::nullopt : attr->shapes[0];
}

}  // namespace tfmini

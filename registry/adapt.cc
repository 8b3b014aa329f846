#include "registry/adapt.h"

#include "core/errors.h"
#include "registry/rewrite.h"

namespace tfmini {
namespace {

// Up to this producer, a Placeholder's empty shape meant any shape.
constexpr int kLastLoosePlaceholder = 21;

const Adaptations& AllAdaptations() {
  static const Adaptations table = [] {
    Adaptations rows;
    AddRenames(rows);
    return rows;
  }();
  return table;
}

}  // namespace

void AdaptGraph(Graph& graph, const AdaptContext& context) {
  FreshNames names(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto found = AllAdaptations().find(graph[id].op);
    if (found == AllAdaptations().end()) continue;
    const std::string label = graph[id].Label();
    try {
      Rewrite rewrite(graph, context, names, id);
      found->second.apply(rewrite);
      rewrite.Note("becomes " + graph[id].op);
    } catch (const Error&) {
      RethrowWithContext(label);
    }
  }
  graph.Prune();
}

std::vector<std::string_view> AdaptsTo(std::string_view op) {
  const auto found = AllAdaptations().find(op);
  return found == AllAdaptations().end() ? std::vector<std::string_view>() : found->second.targets;
}

PartialShape DeclaredShape(const NodeDef& placeholder, int producer) {
  const Attr* attr = placeholder.attrs.Find("shape");
  if (attr == nullptr || attr->is_list || attr->kind != Attr::Kind::kShape) return std::nullopt;
  const bool loose = placeholder.op == "Placeholder" && producer <= kLastLoosePlaceholder;
  return loose && attr->shapes[0] == Shape() ? std::nullopt : attr->shapes[0];
}

}  // namespace tfmini

#include "importers/initializers.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "importers/folders.h"
#include "importers/signatures.h"

namespace tfmini {
namespace {

bool FillsTable(const NodeDef& node) {
  return node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport");
}

class Wiring {
 public:
  explicit Wiring(const GraphDef& graph) {
    for (const NodeDef& node : graph.nodes) nodes_.emplace(node.name, &node);
  }

  const NodeDef* Find(const std::string& input) const {
    const auto found = nodes_.find(NodeOfTensor(input.starts_with('^') ? input.substr(1) : input));
    return found != nodes_.end() ? found->second : nullptr;
  }

  // The node, and all that it waits for.
  std::set<const NodeDef*> Needs(const NodeDef* root) const {
    std::set<const NodeDef*> seen;
    for (std::vector<const NodeDef*> open = {root}; !open.empty();) {
      const NodeDef* node = open.back();
      open.pop_back();
      if (node == nullptr || !seen.insert(node).second) continue;
      for (const std::string& input : node->inputs) open.push_back(Find(input));
    }
    return seen;
  }

 private:
  std::unordered_map<std::string_view, const NodeDef*> nodes_;
};

// The fixed table that a node fills, by itself or in the function that it calls. Else null.
const NodeDef* TableFilledBy(const NodeDef& node, const GraphDef& graph, const Wiring& wiring) {
  const Attr* callee = node.attrs.Find("f");
  const auto function = callee != nullptr && callee->functions.size() == 1
                            ? graph.functions.find(callee->functions[0].name)
                            : graph.functions.end();
  const bool fills =
      function != graph.functions.end() ? std::ranges::any_of(function->second.nodes, FillsTable) : FillsTable(node);
  for (size_t i = 0; fills && i < node.inputs.size(); ++i) {
    const NodeDef* table = wiring.Find(node.inputs[i]);
    if (table != nullptr && table->op.starts_with("HashTable")) return table;
  }
  return nullptr;
}

void AddRun(std::vector<std::string> nodes, bool optional, ImportedModel& model) {
  model.setup.push_back({"running the initialiser " + QuotedList(nodes), {}, std::move(nodes), optional});
}

}  // namespace

void PlanInitializers(std::vector<std::string> nodes, bool optional, ImportedModel& model) {
  if (!nodes.empty()) return AddRun(std::move(nodes), optional, model);
  const GraphDef& graph = model.graph;
  const auto is_relevant = [](const NodeDef& node) {
    return node.op.starts_with("HashTable") || node.name == "init_all_tables";
  };
  if (std::ranges::none_of(graph.nodes, is_relevant)) return;
  const Wiring wiring(graph);
  const std::set<const NodeDef*> covered = wiring.Needs(wiring.Find("init_all_tables"));
  if (!covered.empty()) AddRun({"init_all_tables"}, /*optional=*/true, model);
  std::map<const NodeDef*, std::vector<const NodeDef*>> initializers;
  std::set<const NodeDef*> awaited;  // The runs that need such an initialiser make it themselves, at its time.
  for (const NodeDef& node : graph.nodes) {
    for (const std::string& input : node.inputs) {
      if (node.op.starts_with("LookupTable")) awaited.insert(wiring.Find(input));
    }
    if (const NodeDef* table = TableFilledBy(node, graph, wiring)) initializers[table].push_back(&node);
  }
  for (const auto& [table, found] : initializers) {
    if (found.size() != 1 || covered.contains(found[0]) || awaited.contains(found[0])) continue;
    const auto is_fed = [](const NodeDef* node) { return node->op == "Placeholder" || node->op == "PlaceholderV2"; };
    if (std::ranges::none_of(wiring.Needs(found[0]), is_fed)) AddRun({found[0]->name}, /*optional=*/true, model);
  }
}

}  // namespace tfmini

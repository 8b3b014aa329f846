#include "runtime/inspect/inspect.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/lower/support.h"
#include "registry/opdefs/releases.h"
#include "runtime/inspect/interface.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

// What holds for nodes of any op is counted across ops.
void NoteIgnoredHints(const NodeDef& node, const std::string& name, Notes& notes) {
  if (!node.device.empty()) notes.Adapted("any op", name, "its pinned device is ignored");
  if (node.attrs.Has("_class")) notes.Adapted("any op", name, "its colocation (_class) is ignored");
  if (node.attrs.Has("_output_shapes"))
    notes.Adapted("any op", name, "its _output_shapes, which may be stale, are ignored");
}

// Lowers the graph as far as the outputs need it. Returns the ops that they need, or nothing if that cannot be told.
std::optional<std::set<std::string>> LowerOutputs(const Model::Impl& model, const std::vector<TensorInfo>& outputs,
                                                  Notes& notes) {
  try {
    Request request;
    for (const TensorInfo& output : outputs) request.fetches.push_back(model.FindTensor(output.tensor, false));
    const Graph graph = Lower(model, request, Unfed::kStandIn, notes);
    std::set<std::string> ops;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      const auto* stand_in = node.As<StandIn>();
      ops.emplace(stand_in != nullptr ? stand_in->op : node.op.name());
    }
    return ops;
  } catch (const Error& error) {
    notes.Warn("graph", "", fmt::format("the outputs cannot be computed: {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace

ModelReport InspectModel(const Model::Impl& model) {
  const GraphDef& graph = model.graph();
  ReleaseRange releases = JudgeReleases(graph);
  ModelReport report{.format = model.imported().format,
                     .producer = graph.producer,
                     .nodes = std::ssize(graph.nodes),
                     .functions = std::ssize(graph.functions),
                     .oldest_release = std::move(releases.oldest),
                     .newest_release = std::move(releases.newest),
                     .release_evidence = std::move(releases.evidence),
                     .inputs = ModelInputs(model),
                     .outputs = ModelOutputs(model),
                     .signatures = model.imported().signatures};
  Notes notes;
  const std::optional<std::set<std::string>> needed = LowerOutputs(model, report.outputs, notes);
  std::map<std::string, std::string> first_nodes;
  ForEachNode(graph, [&](const NodeDef& node, const std::string& prefix) {
    const std::string name = prefix + node.name;
    if (report.op_counts[node.op]++ == 0) first_nodes[node.op] = name;
    NoteIgnoredHints(node, name, notes);
  });
  for (const auto& [op, count] : report.op_counts) {
    for (Finding& merge : model.ops().Merges(op)) report.merges.push_back(std::move(merge));
    if (graph.functions.contains(op) || IsSupportedOp(op, model.kernels())) continue;
    const char* lack = model.ops().Variants(op).empty() ? "no OpDef and no kernel" : "no kernel";
    const char* need = !needed ? "" : needed->contains(op) ? "; the outputs need it" : "; the outputs do not need it";
    report.missing_ops.push_back({op, fmt::format("{}{}", lack, need), first_nodes[op], count});
  }
  report.adaptations = notes.adaptations();
  report.warnings = notes.warnings();
  std::erase_if(report.warnings, [&report](const Finding& warning) {
    return std::ranges::count(report.missing_ops, warning.op, &Finding::op) != 0;
  });
  for (Finding& difference : ReleaseDifferences(graph)) report.warnings.push_back(std::move(difference));
  if (!model.imported().missing_weights.empty())
    report.warnings.push_back({"checkpoint", model.imported().missing_weights});
  return report;
}

}  // namespace tfmini

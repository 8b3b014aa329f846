#include "runtime/inspect/inspect.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/lower/support.h"
#include "registry/opdefs/releases.h"
#include "registry/ops/ids.h"
#include "registry/ops/libraries.h"
#include "runtime/execute/executor.h"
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

// Lowers the graph as far as the outputs need it, for the notes. Returns the missing ops that they need.
std::set<std::string> LowerOutputs(const Model::Impl& model, const ModelReport& report, Notes& notes) {
  std::set<std::string> missing;
  try {
    const Request request = RequestOf(model, report.inputs, report.outputs);
    missing = MissingOps(model, request, model.kernels());
    Lower(model, request, Unfed::kStandIn, notes);
  } catch (const Error& error) {
    notes.Warn("graph", "", fmt::format("the outputs cannot be computed: {}", error.what()));
  }
  return missing;
}

// Plans the run and makes its kernels. Returns what fails, if anything does.
std::string TryToPlan(const Model::Impl& model, const ModelReport& report) try {
  if (report.outputs.empty()) return "it has no outputs";
  PlanKey key = {RequestOf(model, report.inputs, report.outputs), OptimizationSet::Without({"all"}), {}, Target::kAuto};
  key.auto_uses_gpu = false;
  // A branch that is never taken needs no kernels.
  key.optimizations.fold = key.optimizations.simplify = !report.missing_ops.empty();
  const auto plan = std::make_shared<const Plan>(MakePlan(model.environment(), key));
  for (NodeId id = 0; id < plan->graph.size(); ++id) {
    const Node& node = plan->graph[id];
    if (node.op == op::kVarHandleOp && !model.imported().missing_weights.empty())
      return model.imported().missing_weights;
    if (node.op.owner() == Op::Owner::kGpuPlugin) return "";  // Its kernel can be made only on a GPU.
  }
  SessionState state;
  const Executor executor(plan, {&model.kernels(), {}, &model.store(), nullptr, &state});
  const auto has_function = [](const AttrMap::Entry& attr) { return !attr.second.functions.empty(); };
  for (NodeId id = 0; id < plan->graph.size() && !report.missing_ops.empty(); ++id) {
    if (std::ranges::any_of(plan->graph[id].attrs, has_function))
      return "a function needs the op " + report.missing_ops[0].op;
  }
  return "";
} catch (const Error& error) {
  return error.what();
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
  const std::set<std::string> needed = LowerOutputs(model, report, notes);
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
    (needed.contains(op) ? report.missing_ops : report.other_missing_ops)
        .push_back({op, fmt::format("{}; it is from {}", lack, LibraryOf(op)), first_nodes[op], count});
  }
  report.problem = TryToPlan(model, report);
  report.runs = report.problem.empty();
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

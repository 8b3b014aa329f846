#include "compiler/plan.h"

#include <algorithm>

#include "compiler/passes/weights.h"
#include "core/machine.h"
#include "registry/ops/separable_block.h"
#include "runtime/devices/module.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

void Optimize(Graph& graph, const OptimizationSet& enabled, const KernelTable& kernels, SharedCache& cache) {
  constexpr int kMostRounds = 8;  // Each round resolves one level of nested constant branches.
  for (int round = 0; round < kMostRounds; ++round) {
    if (enabled.simplify) MakeUntouchedVariablesInvariant(graph);
    if (enabled.simplify) Simplify(graph);
    if (!enabled.fold) break;
    FoldConstants(graph, kernels);
    if (!FoldBranches(graph)) break;
  }
  if (enabled.recurrent) ReplaceRecurrentLoops(graph);
  if (enabled.patterns) ExposeDenseLayers(graph);
  AlignConstants(graph, cache);
  if (enabled.simplify) Simplify(graph);
  if (enabled.simplify && SinkTransposes(graph)) {
    if (enabled.fold) FoldConstants(graph, kernels);
    Simplify(graph);
  }
  if (enabled.share) ShareEqualNodes(graph);
  if (enabled.simplify) MergePartwiseOps(graph);
  if (enabled.patterns) {
    FuseActivations(graph);
    FuseLayerNorms(graph);
    SinkReshapes(graph);
  }
  if (enabled.fuse) {
    FusePadding(graph);
    FuseEpilogues(graph);
  }
}

// These come once the device is known, so the estimate that chooses it sees plain products.
void FuseForTarget(Graph& graph, const OptimizationSet& enabled, bool uses_device) {
  if (enabled.patterns && uses_device) MergeProjections(graph);
  if (enabled.patterns) FuseAttention(graph, uses_device);
  if (enabled.chains) FuseChains(graph);
}

bool WritesTable(const Graph& graph) {
  constexpr std::string_view kWriters[] = {"InitializeTableV2", "InitializeTableFromTextFileV2", "LookupTableImportV2",
                                           "LookupTableInsertV2", "LookupTableRemoveV2"};
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (std::ranges::count(kWriters, graph[id].op) > 0) return true;
  }
  return false;
}

// One line for each remark, whichever ops it was made about.
std::vector<std::string> OneOfEach(const std::vector<Finding>& warnings) {
  std::vector<std::string> lines;
  for (const Finding& first : warnings) {
    if (&*std::ranges::find(warnings, first.text, &Finding::text) != &first) continue;
    int64_t others = -1;
    for (const Finding& warning : warnings) others += warning.text == first.text ? warning.nodes : 0;
    lines.push_back(fmt::format("{}{}: {}", NodeLabel(first.first_node, first.op),
                                others > 0 ? fmt::format(" and {} more", others) : "", first.text));
  }
  return lines;
}

}  // namespace

Plan MakePlan(const Model::Impl& model, const PlanKey& key) {
  Notes notes(model.strict());
  Plan plan{.graph = Lower(model, key.request, Unfed::kRefuse, notes, key.target)};
  for (size_t i = 0; i < key.request.fetches.size(); ++i) {
    plan.fetch_names.push_back(model.TensorNameOf(key.request.fetches[i]));
    const DType dtype = plan.graph.TypeOf(plan.graph.fetches[i]);
    if (IsHandle(dtype)) Fail("'{}' is a {}, which exists only inside the graph", plan.fetch_names[i], dtype);
  }
  plan.warnings = OneOfEach(notes.warnings());
  const SessionState nothing;
  plan.variables =
      FreezeVariables(plan.graph, key.optimizations.variables ? model.initial_state() : nothing, key.written_variables);
  plan.changes_state = !plan.variables.written.empty() || WritesTable(plan.graph);
  // Checked first, so that a fault is reported in the graph's own terms and whether or not it could be folded away.
  static_cast<void>(Frames(plan.graph));
  Optimize(plan.graph, key.optimizations, model.kernels(), model.cache());
  if (key.target == Target::kAuto) plan.work = WorkEstimate(plan.graph, model.kernels());
  plan.uses_device = key.target == Target::kGpu ||
                     (key.auto_uses_gpu.value_or(plan.work.FavoursGpu({}, AvailableProcessors())) && HasUsableGpu());
  FuseForTarget(plan.graph, key.optimizations, plan.uses_device);
  plan.results_on_device = key.results_on_device;
  plan.device_feeds.resize(plan.graph.feeds.size());
  if (plan.uses_device) {
    // Placement makes the device's kernels, which take no raw weights.
    SettleWeights(plan.graph, model.kernels(), /*tuned=*/false, model.cache());
    const Regions regions = ChooseRegions(plan.graph, model.kernels(), key.target);
    plan.device_feeds = InsertCopies(plan.graph, regions, key.results_on_device);
  }
  SettleWeights(plan.graph, model.kernels(), key.optimizations.tuned, model.cache());
  if (key.optimizations.blocks && key.optimizations.tuned && !model.kernels().Find(kSeparableBlockOp).empty()) {
    FuseBlocks(plan.graph);
  }
  if (key.optimizations.simplify) MergeHostSteps(plan.graph);
  if (plan.uses_device) OrderInStages(plan.graph);
  plan.program = MakeProgram(plan.graph);
  if (plan.uses_device && key.optimizations.capture) plan.stretches = MarkStretches(plan.graph, plan.program);
  return plan;
}

}  // namespace tfmini

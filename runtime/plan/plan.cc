#include "runtime/plan/plan.h"

#include "runtime/devices/module.h"
#include "runtime/model_impl.h"

namespace tfmini {
namespace {

void Optimize(Graph& graph, const OptimizationSet& enabled, const KernelTable& kernels) {
  constexpr int kMostRounds = 8;  // Each round resolves one level of nested constant branches.
  for (int round = 0; round < kMostRounds; ++round) {
    if (enabled.simplify) Simplify(graph);
    if (!enabled.fold) break;
    FoldConstants(graph, kernels);
    if (!FoldBranches(graph)) break;
  }
  if (enabled.simplify) Simplify(graph);
  if (enabled.share) ShareEqualNodes(graph);
  if (enabled.fuse) {
    FusePadding(graph);
    FuseEpilogues(graph);
  }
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
  for (const Finding& warning : notes.warnings()) {
    const std::string others = warning.nodes > 1 ? fmt::format(" and {} more", warning.nodes - 1) : "";
    plan.warnings.push_back(fmt::format("{}{}: {}", NodeLabel(warning.first_node, warning.op), others, warning.text));
  }
  const SessionState nothing;
  plan.variables =
      FreezeVariables(plan.graph, key.optimizations.variables ? model.initial_state() : nothing, key.written_variables);
  // Checked first, so that a fault is reported in the graph's own terms and whether or not it could be folded away.
  static_cast<void>(Frames(plan.graph));
  Optimize(plan.graph, key.optimizations, model.kernels());
  plan.uses_device = key.target == Target::kGpu ||
                     (key.target == Target::kAuto && WantsGpu(plan.graph, model.kernels()) && HasUsableGpu());
  plan.results_on_device = key.results_on_device;
  plan.device_feeds.resize(plan.graph.feeds.size());
  if (plan.uses_device) {
    const Regions regions = ChooseRegions(plan.graph, model.kernels(), key.target);
    plan.device_feeds = InsertCopies(plan.graph, regions, key.results_on_device);
  }
  plan.program = MakeProgram(plan.graph);
  return plan;
}

}  // namespace tfmini

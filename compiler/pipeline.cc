#include "compiler/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/passes/weights.h"
#include "core/machine.h"
#include "ir/frames.h"
#include "ir/infer.h"
#include "ir/verifier.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "tfmini/session.h"

namespace tfmini {
namespace {

struct Compilation : Environment {
  const PlanKey& key;
  Plan& plan;
  Rewriter rewriter{plan.graph};
  WidenedNodes widened = {};
};

template <void (*kPass)(Rewriter&)>
void Plain(Compilation& c) {
  kPass(c.rewriter);
}

void Freeze(Compilation& c) {
  const SessionState nothing;
  c.plan.variables =
      FreezeVariables(c.rewriter, c.key.optimizations.variables ? c.initial_state : nothing, c.key.written_variables);
  c.rewriter.Commit();
  c.plan.changes_state = !c.plan.variables.written.empty();
  for (NodeId id = 0; id < c.plan.graph.size(); ++id)
    c.plan.changes_state |= c.plan.graph[id].op->Has(kChangesResource);
  // Checked first, so that a fault is reported in the graph's own terms and whether or not it could be folded away.
  static_cast<void>(Frames(c.plan.graph));
}

void Fold(Compilation& c) { FoldConstants(c.rewriter, c.kernels, c.store); }

// A run that needs a loop after all starts again, which must not repeat an effect that cannot be undone.
void Recurrent(Compilation& c) {
  for (NodeId id = 0; id < c.plan.graph.size(); ++id) {
    const Node& node = c.plan.graph[id];
    if (node.op.is_plugin() && (node.stateful || c.plan.changes_state)) return;
  }
  c.plan.has_fused_loops = ReplaceRecurrentLoops(c.rewriter);
}

void Halves(Compilation& c) {
  if (HasHalfProducts(c.plan.graph)) WidenHalfNetworks(c.rewriter, c.widened);
}

void ChoosePrecision(Compilation& c) {
  if (c.key.half == DType::kBFloat16) AllowBFloat16(c.rewriter);
}

// Without a 16-bit precision, only what the graph itself has in such a type may be narrow.
DType HalfOfPlan(const Compilation& c) {
  if (!c.plan.uses_device) return DType::kInvalid;
  return c.widened.type != DType::kInvalid ? c.widened.type : c.key.half;
}

// Of the element-wise kernels, only a chain's takes halves.
void Chains(Compilation& c) { FuseChains(c.rewriter, HalfOfPlan(c) != DType::kInvalid ? 1 : 2); }

void Narrow(Compilation& c) {
  const DType half = HalfOfPlan(c);
  if (half == DType::kInvalid) return;
  NarrowTensors(c.rewriter.EditGraph(), c.kernels, c.gpu_kernels(), half,
                [&](const Node& node) { return half == c.key.half || c.widened.Contains(node); });
}

void ChooseDevice(Compilation& c) {
  Plan& plan = c.plan;
  if (c.key.target == Target::kAuto) plan.work = WorkEstimate(plan.graph, c.kernels);
  plan.uses_device = c.key.target == Target::kGpu ||
                     (c.key.auto_uses_gpu.value_or(plan.work.FavoursGpu({}, AvailableProcessors())) && c.has_gpu());
}

void Place(Compilation& c) {
  // Placement makes the device's kernels, which take no raw weights.
  SettleWeights(c.rewriter, c.kernels, /*tuned=*/false, c.store);
  c.rewriter.Commit();
  Graph& graph = c.rewriter.EditGraph();
  c.plan.device_feeds =
      InsertCopies(graph, ChooseRegions(graph, c.kernels, c.gpu_kernels(), c.key.target), c.key.results_on_device);
}

// For a pass that makes nodes of an op which only a tuned kernel serves.
template <void (*kPass)(Rewriter&), const OpId& kOp>
void IfTuned(Compilation& c) {
  if (c.key.optimizations.tuned && !c.kernels.Find(OpOf(kOp)).empty()) kPass(c.rewriter);
}

enum class When : uint8_t {
  kAlways,
  kAfterChange,  // Of the graph, by the pass before.
  kForGpu,
  kForCpu,
};

struct Pass {
  std::string_view name;
  bool OptimizationSet::*is_enabled;  // Null for one that a plan needs.
  void (*run)(Compilation&);
  When when = When::kAlways;
  std::string_view back_to = {};  // Where to go on if it has changed the graph.
};

using Switch = OptimizationSet;

constexpr Pass kPasses[] = {
    {"lower", nullptr, [](Compilation& /*c*/) {}},
    {"variables", nullptr, Freeze},
    {"invariants", &Switch::simplify, Plain<MakeUntouchedVariablesInvariant>},
    {"simplify", &Switch::simplify, Plain<Simplify>},
    {"masks", &Switch::patterns, Plain<NarrowMasks>},
    {"infer", nullptr, [](Compilation& c) { InferFacts(c.plan.graph); }},
    {"diagonals", &Switch::patterns, Plain<CompactMasks>},
    {"splits", &Switch::simplify, Plain<MergeSplits>},
    {"fold", &Switch::fold, Fold},
    {"branches", &Switch::fold, Plain<FoldBranches>, When::kAlways, "invariants"},
    {"halves", &Switch::halves, Halves},
    {"fold-halves", &Switch::fold, Fold, When::kAfterChange},
    {"simplify-halves", &Switch::simplify, Plain<Simplify>, When::kAfterChange},
    {"recurrent", &Switch::recurrent, Recurrent},
    {"dense", &Switch::patterns, Plain<ExposeDenseLayers>},
    {"fold-dense", &Switch::fold, Fold, When::kAfterChange},
    {"align", nullptr, [](Compilation& c) { AlignConstants(c.rewriter, c.store); }},
    {"simplify-again", &Switch::simplify, Plain<Simplify>},
    {"layout", &Switch::simplify, Plain<SinkTransposes>},
    {"fold-layout", &Switch::fold, Fold, When::kAfterChange},
    {"simplify-layout", &Switch::simplify, Plain<Simplify>, When::kAfterChange},
    {"share", &Switch::share, Plain<ShareEqualNodes>},
    {"spellings", &Switch::patterns, Plain<RejoinSpelledOutOps>},
    {"activations", &Switch::patterns, Plain<FuseActivations>},
    {"row-norms", &Switch::patterns, Plain<RespellBatchNormsOfRows>},
    {"layer-norms", &Switch::patterns, Plain<FuseLayerNorms>},
    {"reshapes", &Switch::patterns, Plain<SinkReshapes>},
    {"dilations", &Switch::fuse, Plain<FuseDilations>},
    {"squeezes", &Switch::fuse, Plain<SinkSqueezes>},
    {"fold-squeezes", &Switch::fold, Fold, When::kAfterChange},
    {"simplify-squeezes", &Switch::simplify, Plain<Simplify>, When::kAfterChange},
    {"padding", &Switch::fuse, Plain<FusePadding>},
    {"epilogues", &Switch::fuse, Plain<FuseEpilogues>},
    // Attention and chains come later, so that the estimate which chooses the device sees plain products.
    {"device", nullptr, ChooseDevice},
    {"projections", &Switch::patterns, [](Compilation& c) { MergeProjections(c.rewriter, c.store); }, When::kForGpu},
    {"attention", &Switch::patterns, [](Compilation& c) { FuseAttention(c.rewriter, c.plan.uses_device); }},
    {"precision", nullptr, ChoosePrecision, When::kForCpu},
    {"prologues", &Switch::fuse, IfTuned<FusePrologues, op::kPrologue>, When::kForCpu},
    {"chains", &Switch::chains, Chains},
    {"place", nullptr, Place, When::kForGpu},
    {"weights", nullptr,
     [](Compilation& c) { SettleWeights(c.rewriter, c.kernels, c.key.optimizations.tuned, c.store); }},
    {"blocks", &Switch::blocks, IfTuned<FuseBlocks, op::kSeparableBlock>},
    {"gathers", &Switch::fuse, Plain<JoinGathers>, When::kForCpu},
    {"narrow", &Switch::halves, Narrow, When::kForGpu},
    {"stages", nullptr, [](Compilation& c) { OrderInStages(c.plan.graph); }, When::kForGpu},
};

const Pass* PassNamed(std::string_view name) {
  const Pass* pass = std::ranges::find(kPasses, name, &Pass::name);
  if (pass == std::end(kPasses)) Fail("there is no pass '{}'; the names are {}", name, fmt::join(Passes(), ", "));
  return pass;
}

}  // namespace

std::vector<std::string> Passes() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  return names;
}

void RunPasses(const Environment& environment, const PlanKey& key, Plan& plan, std::string_view last) {
  constexpr int kMostRounds = 8;  // Each resolves one level of nested constant branches.
  const bool verifies = secure_getenv("TFMINI_VERIFY") != nullptr;
  const Pass* const end = last.empty() ? std::end(kPasses) : PassNamed(last) + 1;
  Compilation c = {environment, key, plan};
  bool has_changed = false;
  int rounds = 1;
  for (const Pass* next = kPasses; next != end;) {
    const Pass& pass = *next++;
    if (pass.when != When::kAfterChange) has_changed = false;
    const bool is_due = pass.when == When::kAfterChange
                            ? has_changed
                            : pass.when == When::kAlways || (pass.when == When::kForGpu) == plan.uses_device;
    if (!is_due || (pass.is_enabled != nullptr && !(key.optimizations.*pass.is_enabled))) continue;
    pass.run(c);
    has_changed |= c.rewriter.Commit();
    try {
      // Until its loops have been checked, a fault in the graph is the file's.
      if (verifies && &pass != kPasses) Verify(plan.graph);
    } catch (...) {
      RethrowWithContext(fmt::format("after pass '{}'", pass.name));
    }
    if (has_changed && !pass.back_to.empty() && rounds++ < kMostRounds) next = PassNamed(pass.back_to);
  }
}

}  // namespace tfmini

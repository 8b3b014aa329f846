#include "registry/dispatch/kernel_choice.h"

#include <algorithm>

#include "ir/op_info.h"
#include "registry/dispatch/body_kernel.h"
#include "registry/dispatch/final_kernel.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/op_records.h"

namespace tfmini {

namespace {

bool IsFinal(const KernelChoice::Candidate& candidate) {
  return candidate.traits->backend == Backend::kTuned && dynamic_cast<FinalKernel*>(candidate.kernel.get()) != nullptr;
}

std::vector<KernelChoice::Candidate> HostCandidates(const NodeView& node, HostBackends backends) {
  std::vector<KernelChoice::Candidate> candidates;
  const bool has_scale = !EpilogueOf(node).scale.empty();
  for (const KernelTable::Entry& entry : node.kernels.Find(node.op)) {
    const KernelTraits& traits = entry.traits;
    if (traits.on_device || !backends.Allow(traits.backend) || (HasEpilogue(node) && !traits.takes_epilogue)) continue;
    Prepared prepared =
        has_scale && traits.backend != Backend::kTuned ? Decline("the weights are not scaled yet") : entry.Make(node);
    candidates.push_back({&traits, std::move(prepared.kernel), std::move(prepared.declined)});
    if (IsFinal(candidates.back())) return candidates;
  }
  if (node.body || node.op->Has(kStandsForLoop)) candidates.push_back(BodyCandidate(node, backends));
  if (candidates.empty()) {
    Fail(ErrorCode::kUnsupported,
         "tfmini has no kernel for op {}; feed the node's output, or give one (LoadOptions::plugins)", node.op);
  }
  return candidates;
}

std::string Reason(const KernelChoice::Candidate& candidate) {
  return fmt::format("{} ({}): {}", candidate.traits->name, BackendName(candidate.traits->backend), candidate.declined);
}

}  // namespace

KernelChoice::KernelChoice(const NodeView& node, HostBackends backends)
    : KernelChoice(HostCandidates(node, backends), node.output_types) {}

KernelChoice::KernelChoice(std::vector<Candidate> candidates, std::vector<DType> output_types)
    : candidates_(std::move(candidates)), output_types_(std::move(output_types)) {
  const auto is_made = [](const Candidate& candidate) { return candidate.kernel != nullptr; };
  const auto first = std::ranges::find_if(candidates_, is_made);
  if (first == candidates_.end()) {
    std::string reasons;
    for (const Candidate& candidate : candidates_) reasons += "; " + Reason(candidate);
    Fail(ErrorCode::kUnsupported, "no kernel takes this node{}", reasons);
  }
  chosen_ = first - candidates_.begin();
  // A plain kernel on its own has nobody to decline in favour of.
  if (IsFinal(*first) ||
      (first->traits->backend == Backend::kCpu && std::ranges::count_if(candidates_, is_made) == 1)) {
    only_ = first->kernel.get();
  }
}

Kernel& KernelChoice::Choose(const KernelContext& context) {
  const char* reason = nullptr;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    Candidate& candidate = candidates_[i];
    if (!candidate.kernel) continue;
    reason = candidate.kernel->Prepare(context);
    if (reason == nullptr) {
      chosen_ = i;
      return *candidate.kernel;
    }
    if (candidate.declined != reason) candidate.declined = reason;
  }
  Fail(ErrorCode::kUnsupported, "no kernel takes these inputs: {}", reason);
}

std::vector<Tensor> KernelChoice::RunNested(const KernelContext& outer, std::vector<Tensor> inputs) {
  std::vector<KernelContext::Input> slots;
  slots.reserve(inputs.size());
  for (Tensor& input : inputs) slots.push_back({&input, true});
  std::vector<Tensor> outputs(output_types_.size());
  KernelContext context = outer.Nested(slots, outputs.data(), output_types_);
  Run(context);
  return outputs;
}

void KernelChoice::Describe(StepInfo& info) const {
  const Candidate& chosen = candidates_[chosen_];
  const std::string detail = chosen.kernel->Detail();
  info.backend = BackendName(chosen.traits->backend);
  info.kernel = detail.empty() ? std::string(chosen.traits->name) : fmt::format("{} {}", chosen.traits->name, detail);
  for (size_t i = 0; i < chosen_; ++i) info.declined.push_back(Reason(candidates_[i]));
}

KernelChoice NestedKernel(const NodeView& outer, OpId op, const AttrMap& attrs, std::vector<DType> input_types,
                          std::vector<DType> output_types, HostBackends backends) {
  std::vector<const Tensor*> constants(input_types.size());
  return KernelChoice({outer.name, OpOf(op), attrs, std::move(input_types), std::move(output_types),
                       std::move(constants), outer.kernels, outer.store},
                      backends);
}

}  // namespace tfmini

#include "registry/kernel_choice.h"

#include <algorithm>

namespace tfmini {

KernelChoice::KernelChoice(const NodeView& node, Backend fastest) : output_types_(node.output_types) {
  size_t made = 0;
  std::string reasons;
  for (const KernelTable::Entry& entry : node.kernels.Find(node.op)) {
    if (entry.traits.backend < fastest) continue;
    Prepared prepared = entry.Make(node);
    if (prepared.kernel) {
      if (made++ == 0) chosen_ = candidates_.size();
      only_ = prepared.kernel.get();
    } else {
      reasons += fmt::format("; {} ({}): {}", entry.traits.name, BackendName(entry.traits.backend), prepared.declined);
    }
    candidates_.push_back({&entry.traits, std::move(prepared.kernel), std::move(prepared.declined)});
  }
  if (made == 0 && reasons.empty()) Fail(ErrorCode::kUnsupported, "tfmini has no kernel for op {}", node.op);
  if (made == 0) Fail(ErrorCode::kUnsupported, "no kernel takes this node{}", reasons);
  // A plain kernel on its own has nobody to decline in favour of.
  if (made > 1 || candidates_[chosen_].traits->backend != Backend::kCpu) only_ = nullptr;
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
  for (size_t i = 0; i < chosen_; ++i) {
    const KernelTraits& traits = *candidates_[i].traits;
    info.declined.push_back(
        fmt::format("{} ({}): {}", traits.name, BackendName(traits.backend), candidates_[i].declined));
  }
}

KernelChoice NestedKernel(const NodeView& outer, const std::string& op, const AttrMap& attrs,
                          std::vector<DType> input_types, std::vector<DType> output_types, Backend fastest) {
  std::vector<const Tensor*> constants(input_types.size());
  return {{outer.name, op, attrs, std::move(input_types), std::move(output_types), std::move(constants), outer.kernels,
           outer.cache},
          fastest};
}

}  // namespace tfmini

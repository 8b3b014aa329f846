#include "registry/dispatch/device_candidates.h"

#include <algorithm>

#include "registry/ops/epilogue.h"

namespace tfmini {
namespace {

bool TakeInputsAlike(const KernelTraits& a, const KernelTraits& b, const NodeView& node) {
  for (size_t i = 0; i < node.input_types.size(); ++i) {
    if (TakesOnDevice(a, node, i) != TakesOnDevice(b, node, i)) return false;
  }
  return true;
}

}  // namespace

bool TakesOnDevice(const KernelTraits& traits, const NodeView& node, size_t i) {
  const uint64_t bit = i < 64 ? uint64_t{1} << i : 0;
  if ((traits.host_inputs & bit) != 0 || (traits.host_last_input && i + 1 == node.input_types.size())) return false;
  return IsPlainData(node.input_types[i]) && ((traits.packed_inputs & bit) == 0 || node.constants[i] == nullptr);
}

std::vector<KernelChoice::Candidate> DeviceCandidates(const NodeView& node, const KernelTable& gpu, bool is_narrow) {
  std::vector<KernelChoice::Candidate> candidates;
  if (!std::ranges::all_of(node.output_types, IsPlainData)) return candidates;
  const KernelTraits* first = nullptr;
  for (const KernelTable* table : {&node.kernels, &gpu}) {
    for (const KernelTable::Entry& entry : table->Find(node.op)) {
      if (!entry.traits.on_device || (first != nullptr && !TakeInputsAlike(*first, entry.traits, node))) continue;
      if ((HasEpilogue(node) && !entry.traits.takes_epilogue) || (is_narrow && !entry.traits.takes_halves)) continue;
      Prepared prepared = entry.Make(node);
      if (prepared.kernel && first == nullptr) first = &entry.traits;
      candidates.push_back({&entry.traits, std::move(prepared.kernel), std::move(prepared.declined)});
    }
  }
  return candidates;
}

}  // namespace tfmini

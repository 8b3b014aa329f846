#include "runtime/execute/step_kernels.h"

#include <algorithm>

#include "runtime/execute/device_steps.h"

namespace tfmini {
namespace {

// The faster kernels keep what they have prepared for their own step's shapes, and report on it.
bool MayShare(const Node& node, const KernelTable& kernels, HostBackends backends) {
  const auto is_faster = [&](const KernelTable::Entry& entry) {
    const KernelTraits& traits = entry.traits;
    const Attr* type = node.attrs.Find(traits.type_attr);
    const bool declines = type != nullptr && type->kind == Attr::Kind::kType && type->ints.size() == 1 &&
                          !entry.AllTypes().contains(static_cast<DType>(type->ints[0]));
    return traits.backend != Backend::kCpu && backends.Allow(traits.backend) && !declines;
  };
  return !node.stateful && !node.params && !node.body && std::ranges::none_of(kernels.Find(node.op), is_faster);
}

}  // namespace

StepKernels::Entry& StepKernels::For(const Node& node, const NodeView& view, HostBackends backends) {
  const auto make = [&]() -> Entry& {
    const auto on_device = node.is_narrow ? MakeNarrowStep : MakeDeviceStep;
    entries_.push_back({node.on_device ? on_device(view, backends) : KernelChoice(view, backends), node.types});
    return entries_.back();
  };
  if (node.on_device || !MayShare(node, view.kernels, backends)) return make();
  auto& [like, entry] = latest_[{node.op.name(), view.input_types, view.constants}];
  if (like == nullptr || like->types != node.types || like->attrs != node.attrs) {
    entry = &make();
    like = &node;
  }
  return *entry;
}

}  // namespace tfmini

#include "compiler/place/host_loops.h"

#include <algorithm>
#include <numeric>

#include "compiler/place/op_roles.h"
#include "core/types.h"

namespace tfmini {
namespace {

// Whether every use of a TensorArray or a TensorList leaves the elements unread.
bool ContainersCanHoldDeviceValues(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op.IsAnyOf({op::kTensorArrayGradV3, op::kTensorArrayGradWithShape})) return false;
    const auto is_variant = [&graph](Edge edge) { return graph.TypeOf(edge) == DType::kVariant; };
    if (std::ranges::any_of(node.inputs, is_variant) && !IsStructural(node) && AsContainerOp(node) == nullptr) {
      return false;
    }
  }
  return true;
}

// The frames that hold such a node, in themselves or further in.
template <class Predicate>
std::vector<bool> FramesWith(const Graph& graph, const Frames& frames, const Predicate& is_such) {
  std::vector<bool> marked(frames.count());
  marked[kRootFrame] = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!is_such(id)) continue;
    for (FrameId frame = frames.Of(id); !marked[frame]; frame = frames[frame].parent) marked[frame] = true;
  }
  return marked;
}

}  // namespace

HostLoops::HostLoops(const Graph& graph, const Frames& frames, bool is_auto, const std::vector<bool>& heavy,
                     const std::vector<bool>& picks)
    : on_host_(frames.count()), family_of_(graph.size()), families_(graph.size()) {
  const std::vector<bool> busy = FramesWith(graph, frames, [&](NodeId id) { return heavy[id]; });
  const std::vector<bool> picking = FramesWith(graph, frames, [&](NodeId id) { return picks[id]; });
  const std::vector<bool> resizing = FramesWith(graph, frames, [&](NodeId id) { return graph[id].op->Has(kResizes); });
  // A loop that picks items and has no heavy work, such as a detector's suppression, is many tiny steps.
  std::vector<bool> only_picks(frames.count());
  for (FrameId frame = kRootFrame + 1; frame < frames.count(); ++frame) {
    only_picks[frame] = !busy[frame] && (picking[frame] || only_picks[frames[frame].parent]);
    on_host_[frame] = only_picks[frame] || (is_auto && !busy[frame] && !resizing[frame]);
  }
  FindFamilies(graph);
  const bool possible = ContainersCanHoldDeviceValues(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    Family& family = families_[family_of_[id]];
    family.on_device |= possible && (!is_auto || frames.Of(id) != kRootFrame);
    family.picked |= only_picks[frames.Of(id)];
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (on_host_[frames.Of(id)]) families_[family_of_[id]].on_device = false;
  }
}

void HostLoops::FindFamilies(const Graph& graph) {
  std::iota(family_of_.begin(), family_of_.end(), 0);
  const auto head = [this](NodeId id) {
    while (family_of_[id] != id) id = family_of_[id] = family_of_[family_of_[id]];
    return id;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Edge input : graph[id].inputs) {
      if (IsHandle(graph.TypeOf(input))) family_of_[head(id)] = head(input.node);
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) family_of_[id] = head(id);
}

}  // namespace tfmini

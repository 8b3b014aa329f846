#include <algorithm>

#include "core/shared_cache.h"
#include "runtime/devices/device_kernels.h"
#include "runtime/devices/op_roles.h"
#include "runtime/devices/placement.h"
#include "runtime/kernels.h"
#include "runtime/passes/passes.h"
#include "runtime/plan/frames.h"

namespace tfmini {
namespace {

constexpr int64_t kLargestSmallConstant = 64;

// What kind of values a node gives. A node's kind is the highest of its inputs', unless its op says otherwise.
enum class Kind : uint8_t {
  kSmall,     // Shapes, counters and what is worked out from them.
  kData,      // Tensor work.
  kSelected,  // The few items that Where or a suppression picked. The host must wait for their number anyway.
};

// Whether every use of a TensorArray or a TensorList leaves the elements unread.
bool ContainersCanHoldDeviceValues(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op.starts_with("TensorArrayGrad")) return false;
    const auto is_variant = [&graph](Edge edge) { return graph.TypeOf(edge) == DType::kVariant; };
    if (std::ranges::any_of(node.inputs, is_variant) && !IsStructural(node) && FindContainerOp(node.op) == nullptr) {
      return false;
    }
  }
  return true;
}

class RegionFinder {
 public:
  RegionFinder(Graph& graph, const KernelTable& kernels, Target target)
      : graph_(graph),
        kernels_(kernels),
        is_auto_(target == Target::kAuto),
        frames_(graph),
        kinds_(graph.size()),
        device_inputs_(graph.size()),
        device_only_(graph.size()),
        busy_frames_(frames_.count()) {}

  Regions Find() {
    regions_.gives_device.resize(graph_.size());
    busy_frames_[kRootFrame] = true;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      AskKernels(id);
      if (!device_inputs_[id] || !IsHeavy(graph_[id])) continue;
      for (FrameId frame = frames_.Of(id); !busy_frames_[frame]; frame = frames_[frame].parent)
        busy_frames_[frame] = true;
    }
    const bool has_busy_loop = std::count(busy_frames_.begin(), busy_frames_.end(), true) > 1;
    containers_on_device_ = (has_busy_loop || !is_auto_) && ContainersCanHoldDeviceValues(graph_);
    UntilSettled([this](NodeId id) { return UpdateKind(id); });
    UntilSettled([this](NodeId id) { return UpdatePlace(id); });
    for (NodeId id = 0; id < graph_.size(); ++id) regions_.wants.push_back(Wants(id));
    return std::move(regions_);
  }

 private:
  // Each update only ever raises a value, and only a loop's back edge can call for another round.
  template <class Update>
  void UntilSettled(const Update& update) {
    for (bool changed = true; changed;) {
      changed = false;
      for (NodeId id = 0; id < graph_.size(); ++id) changed |= update(id);
    }
  }

  void AskKernels(NodeId id) try {
    const Node& node = graph_[id];
    if (IsStructural(node) || FollowsInput(node)) return;
    SharedCache unused;
    const NodeView view = ViewOfNode(graph_, node, kernels_, &unused);
    for (const KernelChoice::Candidate& candidate : DeviceCandidates(view)) {
      if (!candidate.kernel) continue;
      std::vector<Place>& places = device_inputs_[id].emplace();
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        places.push_back(TakesOnDevice(*candidate.traits, view, i) ? Place::kDevice : Place::kHost);
      }
      device_only_[id] =
          std::ranges::all_of(kernels_.Find(node.op), [](const auto& entry) { return entry.traits.on_device; });
      return;
    }
  } catch (...) {
    RethrowWithContext(graph_[id].Label());
  }

  Kind KindOf(NodeId id) const {
    const Node& node = graph_[id];
    const bool gives_floats = !node.types.empty() && IsFloat(node.types[0]);
    if (node.is_const()) return node.value.size() > kLargestSmallConstant ? Kind::kData : Kind::kSmall;
    if (node.op == kFeedOp) {
      const PartialShape& shape = node.attrs.GetShape("shape");
      const int largest_small_rank = (is_auto_ ? 1 : 0) - (gives_floats ? 1 : 0);
      return shape && shape->rank() <= largest_small_rank ? Kind::kSmall : Kind::kData;
    }
    if (ReadsShapesOnly(node)) return Kind::kSmall;
    if (node.op.starts_with("TensorArray") || node.op.find("TensorList") != std::string::npos) {
      const ContainerOp* container = FindContainerOp(node.op);
      const bool reads = container != nullptr && container->value_output >= 0;
      return reads && IsFloat(node.types[container->value_output]) ? Kind::kData : Kind::kSmall;
    }
    if (IsHeavy(node)) return Kind::kData;
    if (SelectsByValue(node)) return Kind::kSelected;
    if (FollowsInput(node)) return kinds_[node.inputs[0].node];
    const bool makes_data = Expands(node) || (!device_inputs_[id] && !IsStructural(node));
    Kind kind = makes_data && gives_floats ? Kind::kData : Kind::kSmall;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!device_inputs_[id] || (*device_inputs_[id])[i] == Place::kDevice)
        kind = std::max(kind, kinds_[node.inputs[i].node]);
    }
    return kind;
  }

  bool UpdateKind(NodeId id) {
    const Kind kind = KindOf(id);
    return std::exchange(kinds_[id], kind) != kind;
  }

  bool ContainerIsOnDevice(const Node& node, const ContainerOp& container) const {
    if (!containers_on_device_) return false;
    if (container.value_input >= 0) return IsFloat(graph_.TypeOf(node.inputs[container.value_input]));
    return container.value_output >= 0 && IsFloat(node.types[container.value_output]);
  }

  // Under `auto`, light work joins a region that heavy work began, and loops without heavy work stay on the host.
  bool RunsOnDevice(NodeId id) const {
    const Node& node = graph_[id];
    if (const ContainerOp* container = FindContainerOp(node.op)) return ContainerIsOnDevice(node, *container);
    if (!device_inputs_[id]) return false;
    if (IsHeavy(node) || device_only_[id]) return true;
    if (kinds_[id] != Kind::kData) return false;
    return !is_auto_ || (busy_frames_[frames_.Of(id)] && AnyOnDevice(node.inputs));
  }

  bool AnyOnDevice(const std::vector<Edge>& edges) const {
    return std::ranges::any_of(edges, [this](Edge edge) { return regions_.OnDevice(graph_, edge); });
  }

  bool Raise(NodeId id) { return !regions_.gives_device[id] && (regions_.gives_device[id] = true); }

  bool UpdatePlace(NodeId id) {
    Node& node = graph_[id];
    if (FollowsInput(node)) return regions_.OnDevice(graph_, node.inputs[0]) && Raise(id);
    if (node.op != "Merge") return (node.on_device = RunsOnDevice(id)) && Raise(id);
    if (!AnyOnDevice(node.inputs)) return false;
    // Nothing may stand between a loop's Merge and its inputs, so they are on the device too.
    bool changed = Raise(id);
    if (IsLoopMerge(graph_, node)) {
      for (const Edge input : node.inputs) changed |= Raise(input.node);
    }
    return changed;
  }

  std::vector<Place> Wants(NodeId id) const {
    const Node& node = graph_[id];
    const Place own = regions_.gives_device[id] ? Place::kDevice : Place::kHost;
    std::vector<Place> places(node.inputs.size(), node.op == "Merge" ? own : Place::kHost);
    if (ReadsShapesOnly(node)) std::ranges::fill(places, Place::kEither);
    if (FollowsInput(node)) places[0] = own;
    if (!node.on_device) return places;
    const ContainerOp* container = FindContainerOp(node.op);
    if (container == nullptr) return device_inputs_[id].value_or(places);
    if (container->value_input >= 0) places[container->value_input] = Place::kDevice;
    return places;
  }

  Graph& graph_;
  const KernelTable& kernels_;
  bool is_auto_;
  Frames frames_;
  std::vector<Kind> kinds_;
  std::vector<std::optional<std::vector<Place>>> device_inputs_;  // For the nodes that a device kernel accepts.
  std::vector<bool> device_only_;
  std::vector<bool> busy_frames_;  // Those with heavy work, in themselves or further in.
  bool containers_on_device_ = false;
  Regions regions_;
};

}  // namespace

bool Regions::OnDevice(const Graph& graph, Edge edge) const {
  if (!gives_device[edge.node]) return false;
  const Node& node = graph[edge.node];
  if (const ContainerOp* container = FindContainerOp(node.op)) return edge.port == container->value_output;
  return node.op != "Merge" || edge.port == 0;
}

Regions ChooseRegions(Graph& graph, const KernelTable& kernels, Target target) {
  return RegionFinder(graph, kernels, target).Find();
}

}  // namespace tfmini

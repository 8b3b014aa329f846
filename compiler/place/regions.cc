#include <algorithm>
#include <set>

#include "compiler/place/host_loops.h"
#include "compiler/place/op_roles.h"
#include "compiler/place/placement.h"
#include "compiler/place/work_estimate.h"
#include "core/weight_store.h"
#include "ir/frames.h"
#include "registry/dispatch/device_candidates.h"
#include "registry/dispatch/node_view.h"

namespace tfmini {
namespace {

constexpr int64_t kLargestSmallConstant = 64;
constexpr size_t kLargestMovedTable = size_t{1} << 30;

// What kind of values a node gives. A node's kind is the highest of its inputs', unless its op says otherwise.
enum class Kind : uint8_t {
  kSmall,     // Shapes, counters and what is worked out from them.
  kData,      // Tensor work.
  kSelected,  // The few items that Where or a suppression picked. The host must wait for their number anyway.
};

class RegionFinder {
 public:
  RegionFinder(Graph& graph, const KernelTable& kernels, const KernelTable& gpu_kernels, Target target)
      : graph_(graph),
        kernels_(kernels),
        gpu_kernels_(gpu_kernels),
        is_auto_(target == Target::kAuto),
        frames_(graph),
        kinds_(graph.size()),
        device_inputs_(graph.size()),
        device_only_(graph.size()),
        heavy_(graph.size()),
        leads_to_heavy_(graph.size()),
        starts_host_chain_(graph.size()) {}

  Regions Find() {
    regions_.gives_device.resize(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      AskKernels(id);
      heavy_[id] = device_inputs_[id] && IsHeavy(graph_[id]);
    }
    const auto update_kind = [this](NodeId id) { return UpdateKind(id); };
    UntilSettled(graph_, update_kind);
    const std::vector<bool> picks = FindPicks();
    loops_.emplace(graph_, frames_, is_auto_, heavy_, picks);
    FindChainsToPicks(picks);
    FindWaysToHeavyWork();
    UntilSettled(graph_, update_kind);
    UntilSettled(graph_, [this](NodeId id) { return UpdatePlace(id); });
    for (NodeId id = 0; id < graph_.size(); ++id) regions_.wants.push_back(Wants(id));
    return std::move(regions_);
  }

 private:
  // The nodes that select from tensor work, and not just from a shape.
  std::vector<bool> FindPicks() const {
    std::vector<bool> picks(graph_.size());
    const auto is_data = [this](Edge edge) { return kinds_[edge.node] == Kind::kData; };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      picks[id] = graph_[id].op->Has(kSelectsByValue) && std::ranges::any_of(graph_[id].inputs, is_data);
    }
    return picks;
  }

  // Where light chains from one tensor end in different picks, one download of that tensor may serve them all.
  void FindChainsToPicks(const std::vector<bool>& picks) {
    // Each node knows one pick that it leads to, and so each tensor one for each of its readers.
    std::vector<std::set<NodeId>> picks_after(graph_.size());
    std::vector<bool> leads_to_pick(graph_.size());
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      leads_to_pick[id] = (picks[id] || !picks_after[id].empty()) && !heavy_[id] && !ReadsShapesOnly(graph_[id]);
      if (!leads_to_pick[id]) continue;
      const NodeId pick = picks[id] ? id : *picks_after[id].begin();
      for (const Edge input : graph_[id].inputs) picks_after[input.node].insert(pick);
    }
    const auto fans_out = [&](Edge edge) {
      return kinds_[edge.node] == Kind::kData && !graph_[edge.node].is_const() &&
             IsOneDownloadCheaper(graph_, edge, picks_after[edge.node].size());
    };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool splits = node.types.size() > 1 && fans_out({id, 0});
      starts_host_chain_[id] = leads_to_pick[id] && !IsStructural(node) && !UsesContainer(node) && !device_only_[id] &&
                               (splits || std::ranges::any_of(node.inputs, fans_out));
    }
  }

  // A huge table is not worth the card's memory.
  void FindWaysToHeavyWork() {
    const auto is_huge = [this](Edge edge) {
      const Tensor* constant = graph_.ConstantAt(edge);
      return constant != nullptr && constant->byte_size() > kLargestMovedTable;
    };
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (std::ranges::any_of(node.inputs, is_huge)) leads_to_heavy_[id] = false;
      const bool fills_container = AsContainerOp(node) != nullptr && RunsOnDevice(id);
      if (!heavy_[id] && !leads_to_heavy_[id] && !fills_container) continue;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (CanTakeOnDevice(id, i)) leads_to_heavy_[node.inputs[i].node] = true;
      }
    }
  }

  bool CanTakeOnDevice(NodeId id, size_t i) const {
    const Node& node = graph_[id];
    if (const OpInfo* container = AsContainerOp(node)) return container->value_input == static_cast<int>(i);
    if (device_inputs_[id]) return (*device_inputs_[id])[i] == Place::kDevice;
    return node.op == op::kMerge || (FollowsInput(node) && i == 0);
  }

  void AskKernels(NodeId id) try {
    const Node& node = graph_[id];
    if (IsStructural(node) || FollowsInput(node)) return;
    WeightStore unused;
    const NodeView view = ViewOfNode(graph_, node, kernels_, &unused);
    for (const KernelChoice::Candidate& candidate : DeviceCandidates(view, gpu_kernels_)) {
      if (!candidate.kernel) continue;
      std::vector<Place>& places = device_inputs_[id].emplace();
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        places.push_back(TakesOnDevice(*candidate.traits, view, i) ? Place::kDevice : Place::kHost);
      }
      device_only_[id] = node.op.is_plugin() && std::ranges::all_of(kernels_.Find(node.op), [](const auto& entry) {
                           return entry.traits.on_device;
                         });
      return;
    }
  } catch (...) {
    RethrowWithContext(graph_[id].Label());
  }

  Kind KindOf(NodeId id) const {
    const Node& node = graph_[id];
    const bool gives_floats = !node.types.empty() && IsFloat(node.types[0]);
    if (node.is_const()) return node.value.size() > kLargestSmallConstant ? Kind::kData : Kind::kSmall;
    if (node.op == op::kFeed) {
      const PartialShape& shape = node.attrs.GetShape("shape");
      // A vector of integers may hold the lengths on which a loop's predicate depends.
      const int largest_small_rank =
          (is_auto_ || (frames_.count() > 1 && !gives_floats) ? 1 : 0) - (gives_floats ? 1 : 0);
      return shape && shape->rank() <= largest_small_rank ? Kind::kSmall : Kind::kData;
    }
    if (ReadsShapesOnly(node)) return Kind::kSmall;
    if (UsesContainer(node)) {
      const OpInfo* container = AsContainerOp(node);
      const bool reads = container != nullptr && container->value_output >= 0;
      if (!reads || !IsFloat(node.types[container->value_output])) return Kind::kSmall;
      return loops_ && loops_->HoldsPickedItems(id) ? Kind::kSelected : Kind::kData;
    }
    if (IsHeavy(node)) return Kind::kData;
    if (node.op->Has(kSelectsByValue) || starts_host_chain_[id]) return Kind::kSelected;
    if (FollowsInput(node)) return kinds_[node.inputs[0].node];
    const bool makes_data = node.op->Has(kExpands) || (!device_inputs_[id] && !IsStructural(node));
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

  bool ContainerIsOnDevice(NodeId id, const OpInfo& container) const {
    const Node& node = graph_[id];
    if (!loops_->KeepsElementsOnDevice(id)) return false;
    if (container.value_input >= 0) return IsFloat(graph_.TypeOf(node.inputs[container.value_input]));
    return container.value_output >= 0 && IsFloat(node.types[container.value_output]);
  }

  // Under `auto`, light work goes to the device only after or ahead of heavy work.
  bool RunsOnDevice(NodeId id) const {
    const Node& node = graph_[id];
    if (const OpInfo* container = AsContainerOp(node)) return ContainerIsOnDevice(id, *container);
    if (!device_inputs_[id]) return false;
    if (IsHeavy(node) || device_only_[id]) return true;
    if (kinds_[id] != Kind::kData || loops_->Contains(frames_.Of(id))) return false;
    return !is_auto_ || leads_to_heavy_[id] || AnyOnDevice(node.inputs);
  }

  bool AnyOnDevice(const std::vector<Edge>& edges) const {
    return std::ranges::any_of(edges, [this](Edge edge) { return regions_.OnDevice(graph_, edge); });
  }

  bool Raise(NodeId id) { return !regions_.gives_device[id] && (regions_.gives_device[id] = true); }

  bool UpdatePlace(NodeId id) {
    Node& node = graph_[id];
    const bool starts_host_loop =
        node.op == op::kEnter && !IsInvariantEnter(node) && loops_->Contains(frames_.OfOutputs(id));
    if (starts_host_loop || starts_host_chain_[id]) return false;
    if (FollowsInput(node)) return regions_.OnDevice(graph_, node.inputs[0]) && Raise(id);
    if (node.op != op::kMerge) return (node.on_device = RunsOnDevice(id)) && Raise(id);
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
    std::vector<Place> places(node.inputs.size(), node.op == op::kMerge ? own : Place::kHost);
    if (ReadsShapesOnly(node)) std::ranges::fill(places, Place::kEither);
    if (FollowsInput(node)) places[0] = own;
    if (!node.on_device) return places;
    const OpInfo* container = AsContainerOp(node);
    if (container == nullptr) return device_inputs_[id].value_or(places);
    if (container->value_input >= 0) places[container->value_input] = Place::kDevice;
    return places;
  }

  Graph& graph_;
  const KernelTable& kernels_;
  const KernelTable& gpu_kernels_;
  bool is_auto_;
  Frames frames_;
  std::vector<Kind> kinds_;
  std::vector<std::optional<std::vector<Place>>> device_inputs_;  // For the nodes that a device kernel accepts.
  std::vector<bool> device_only_;
  std::vector<bool> heavy_;
  std::vector<bool> leads_to_heavy_;
  std::vector<bool> starts_host_chain_;
  std::optional<HostLoops> loops_;
  Regions regions_;
};

}  // namespace

bool Regions::OnDevice(const Graph& graph, Edge edge) const {
  if (!gives_device[edge.node]) return false;
  const Node& node = graph[edge.node];
  if (const OpInfo* container = AsContainerOp(node)) return edge.port == container->value_output;
  return node.op != op::kMerge || edge.port == 0;
}

Regions ChooseRegions(Graph& graph, const KernelTable& kernels, const KernelTable& gpu_kernels, Target target) {
  return RegionFinder(graph, kernels, gpu_kernels, target).Find();
}

}  // namespace tfmini

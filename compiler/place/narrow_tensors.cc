// Values that are only moved from one to another form a group, which has one type. No Cast is ever added.
#include <algorithm>
#include <numeric>

#include "compiler/place/op_roles.h"
#include "compiler/place/placement.h"
#include "core/weight_store.h"
#include "registry/dispatch/device_candidates.h"
#include "registry/dispatch/node_view.h"

namespace tfmini {
namespace {

constexpr DType kFloat = DType::kFloat32;

bool MovesValues(const Node& node) {
  if (node.types.empty() || node.types[0] != kFloat) return false;
  return node.op == op::kIdentity || (FollowsInput(node) && !IsStructural(node)) ||
         (node.on_device && node.op->Has(kRearranges) && !node.op.IsAnyOf({op::kFill, op::kZerosLike, op::kOnesLike}));
}

// The kernels take halves 16 bytes at a time.
bool HasWholeVectors(const Fact& fact) {
  return fact.rank() > 0 && fact.shape && fact.shape->back().number().value_or(1) % 8 == 0;
}

bool KernelTakesHalves(const Graph& graph, const Node& node, const KernelTable& kernels,
                       const KernelTable& gpu_kernels) {
  if (!node.on_device || node.types != std::vector{kFloat} || node.op.is_plugin()) return false;
  WeightStore unused;
  const auto candidates = DeviceCandidates(ViewOfNode(graph, node, kernels, &unused), gpu_kernels);
  const auto first =
      std::ranges::find_if(candidates, [](const auto& candidate) { return candidate.kernel != nullptr; });
  return first != candidates.end() && first->traits->takes_halves;
}

class Groups {
 public:
  explicit Groups(NodeId size) : leaders_(size), is_between_layers_(size), is_wide_(size) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  // All joins come first.
  void Join(NodeId a, NodeId b) { leaders_[Leader(a)] = Leader(b); }
  void NoteLayer(NodeId id) { is_between_layers_[Leader(id)] = true; }
  void KeepWide(NodeId id) { is_wide_[Leader(id)] = true; }
  bool IsNarrow(NodeId id) { return is_between_layers_[Leader(id)] && !is_wide_[Leader(id)]; }

 private:
  NodeId Leader(NodeId id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }

  std::vector<NodeId> leaders_;
  std::vector<bool> is_between_layers_;
  std::vector<bool> is_wide_;
};

void NoteNeeds(const Graph& graph, NodeId id, bool takes_halves, Groups& groups) {
  const Node& node = graph[id];
  if (!takes_halves || node.op->Has(kReduces) || !HasWholeVectors(graph.FactOf({id, 0}))) groups.KeepWide(id);
  if (IsHeavy(node) || node.op == op::kAttention) groups.NoteLayer(id);
  if (ReadsShapesOnly(node)) return;
  for (const Edge input : node.inputs) {
    if (!takes_halves || (IsHeavy(node) && !HasWholeVectors(graph.FactOf(input)))) groups.KeepWide(input.node);
  }
  if (IsHeavy(node)) groups.NoteLayer(node.inputs[0].node);
}

}  // namespace

void NarrowTensors(Graph& graph, const KernelTable& kernels, const KernelTable& gpu_kernels, DType half,
                   FunctionRef<bool(const Node&)> may_round) {
  Groups groups(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Edge input : graph[id].inputs) {
      if (MovesValues(graph[id]) && graph.TypeOf(input) == kFloat) groups.Join(id, input.node);
    }
  }
  for (const Edge fetch : graph.fetches) groups.KeepWide(fetch.node);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!MovesValues(node))
      NoteNeeds(graph, id, may_round(node) && KernelTakesHalves(graph, node, kernels, gpu_kernels), groups);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    const bool reads_halves = std::ranges::any_of(node.inputs, [&](Edge input) { return groups.IsNarrow(input.node); });
    if (!reads_halves && !groups.IsNarrow(id)) continue;
    node.is_narrow = !MovesValues(node) && !ReadsShapesOnly(node);
    if (!node.is_narrow) node.attrs.Set("T", Attr::Type(half));
    if (groups.IsNarrow(id)) std::ranges::fill(node.types, half);
  }
}

}  // namespace tfmini

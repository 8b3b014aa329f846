#include <algorithm>
#include <map>

#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "ir/frames.h"

namespace tfmini {
namespace {

class BranchFolder {
 public:
  explicit BranchFolder(Graph& graph) : graph_(graph), dead_(graph.size()) {}

  bool Run() {
    for (NodeId id = 0; id < graph_.size(); ++id) Classify(id);
    if (taken_.empty() || !CanRewrite()) return false;
    std::erase_if(graph_.targets, [this](Edge edge) { return IsDead(edge); });
    for (NodeId id = 0; id < std::ssize(dead_); ++id) {
      if (!dead_[id] && graph_[id].op == "Merge") RewriteMerge(id);
    }
    for (const auto& [id, branch] : taken_) {
      const Node& fork = graph_[id];
      Node identity{.name = fork.name, .op = "Identity", .inputs = {fork.inputs[0]}, .after = fork.after};
      KeepContextOf(graph_, fork.inputs[1], identity.after);
      Replace(id, branch, std::move(identity));
    }
    graph_.Prune();
    return true;
  }

 private:
  bool IsDead(Edge edge) const {
    const auto taken = taken_.find(edge.node);
    return dead_[edge.node] || (taken != taken_.end() && edge.port != Edge::kNodeItself && edge.port != taken->second);
  }

  void Classify(NodeId id) {
    const Node& node = graph_[id];
    const auto is_dead = [this](Edge edge) { return IsDead(edge); };
    if (node.op == "Merge") {
      dead_[id] = std::ranges::all_of(node.inputs, [&](Edge edge) { return edge.node > id || IsDead(edge); });
      return;
    }
    dead_[id] = std::ranges::any_of(node.inputs, is_dead) || std::ranges::any_of(node.after, is_dead);
    const Tensor* selector = IsSwitch(node) && !dead_[id] ? graph_.ConstantAt(node.inputs[1]) : nullptr;
    if (selector == nullptr || selector->rank() != 0) return;
    const int64_t branch = IntAt(*selector, 0);
    const int64_t last = std::ssize(node.types) - 1;
    taken_[id] = static_cast<int32_t>(branch < 0 || branch > last ? last : branch);
  }

  // A dead fetch, and a live loop that lost a value, are left for the run to report. Dropping a Merge's inputs would
  // change its second output.
  bool CanRewrite() const {
    const auto is_dead = [this](Edge edge) { return IsDead(edge); };
    const auto reads_changed_index = [&](Edge edge) {
      const Node& source = graph_[edge.node];
      return edge.port == 1 && source.op == "Merge" && std::ranges::any_of(source.inputs, is_dead);
    };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (dead_[id]) continue;
      if (std::ranges::any_of(node.inputs, reads_changed_index)) return false;
      if (IsLoopMerge(graph_, node) && std::ranges::any_of(node.inputs, is_dead)) return false;
    }
    return std::ranges::none_of(graph_.fetches, is_dead) && std::ranges::none_of(graph_.fetches, reads_changed_index);
  }

  void RewriteMerge(NodeId id) {
    Node& merge = graph_[id];
    const auto is_dead = [this](Edge edge) { return IsDead(edge); };
    std::erase_if(merge.after, is_dead);
    if (std::erase_if(merge.inputs, is_dead) == 0) return;
    merge.attrs.Set("N", Attr::Int(std::ssize(merge.inputs)));
    if (merge.inputs.size() == 1 && merge.after.empty()) {
      Replace(id, 0, {.name = merge.name, .op = "Identity", .inputs = merge.inputs});
    }
  }

  void Replace(NodeId id, int32_t port, Node identity) {
    identity.types = {graph_[id].types[port]};
    identity.attrs = {{"T", Attr::Type(identity.types[0])}};
    const Edge edge{graph_.Add(std::move(identity)), 0};
    graph_.Redirect({id, port}, edge);
    graph_.Redirect({id, Edge::kNodeItself}, edge);
  }

  Graph& graph_;
  std::vector<bool> dead_;
  std::map<NodeId, int32_t> taken_;  // For each live Switch with a constant predicate.
};

}  // namespace

bool FoldBranches(Graph& graph) { return BranchFolder(graph).Run(); }

}  // namespace tfmini

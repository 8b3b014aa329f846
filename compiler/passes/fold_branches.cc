#include <algorithm>
#include <map>

#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "ir/frames.h"

namespace tfmini {
namespace {

class BranchFolder {
 public:
  explicit BranchFolder(Rewriter& rewriter) : rewriter_(rewriter), graph_(rewriter.graph()), dead_(rewriter.size()) {}

  void Run() {
    for (NodeId id = 0; id < graph_.size(); ++id) Classify(id);
    if (taken_.empty() || !CanRewrite()) return;
    std::erase_if(rewriter_.EditGraph().targets, [this](Edge edge) { return IsDead(edge); });
    for (NodeId id = 0; id < std::ssize(dead_); ++id) {
      if (!dead_[id] && graph_[id].op == op::kMerge) RewriteMerge(id);
    }
    for (const auto& [id, branch] : taken_) {
      const Node& fork = graph_[id];
      Replace(id, branch, fork.inputs[0], rewriter_.ContextOf({id}, {fork.inputs[0]}));
    }
  }

 private:
  bool IsDead(Edge edge) const {
    const auto taken = taken_.find(edge.node);
    return dead_[edge.node] || (taken != taken_.end() && edge.port != Edge::kNodeItself && edge.port != taken->second);
  }

  void Classify(NodeId id) {
    const Node& node = graph_[id];
    const auto is_dead = [this](Edge edge) { return IsDead(edge); };
    if (node.op == op::kMerge) {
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
      return edge.port == 1 && source.op == op::kMerge && std::ranges::any_of(source.inputs, is_dead);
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
    Node& merge = rewriter_.Edit(id);
    const auto is_dead = [this](Edge edge) { return IsDead(edge); };
    std::erase_if(merge.after, is_dead);
    if (std::erase_if(merge.inputs, is_dead) == 0) return;
    merge.attrs.Set("N", Attr::Int(std::ssize(merge.inputs)));
    if (merge.inputs.size() == 1 && merge.after.empty()) {
      Replace(id, 0, merge.inputs[0], {});
    }
  }

  void Replace(NodeId id, int32_t port, Edge value, std::vector<Edge> after) {
    Node identity = IdentityNode(graph_[id].name, value, graph_[id].types[port]);
    identity.after = std::move(after);
    const Edge edge = rewriter_.Add(std::move(identity));
    rewriter_.Redirect({id, port}, edge);
    rewriter_.Redirect({id, Edge::kNodeItself}, edge);
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<bool> dead_;
  std::map<NodeId, int32_t> taken_;  // For each live Switch with a constant predicate.
};

}  // namespace

void FoldBranches(Rewriter& rewriter) { BranchFolder(rewriter).Run(); }

}  // namespace tfmini

#include "runtime/execute/links.h"

#include <set>

namespace tfmini {
namespace {

constexpr int32_t kNone = -1;

// Follows values back through the nodes that only route them, such as Switch and Merge.
class Sources {
 public:
  explicit Sources(const Plan& plan)
      : graph_(plan.graph), step_(graph_.size(), kNone), feed_(graph_.size(), kNone), origin_(graph_.size()) {
    for (int32_t i = 0; i < std::ssize(plan.program.steps); ++i) step_[plan.program.steps[i].node] = i;
    for (int32_t i = 0; i < std::ssize(graph_.feeds); ++i) feed_[graph_.feeds[i]] = i;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool has_one_source = node.inputs.size() == 1 || IsSwitch(node);
      origin_[id] =
          step_[id] == kNone && has_one_source && node.inputs[0].node < id ? origin_[node.inputs[0].node] : id;
    }
  }

  struct Found {
    std::set<size_t> steps;
    std::set<size_t> feeds;
  };

  Found Of(std::vector<Edge> pending) const {
    Found found;
    std::set<NodeId> seen;
    while (!pending.empty()) {
      const NodeId id = origin_[pending.back().node];
      pending.pop_back();
      if (!seen.insert(id).second) continue;
      if (step_[id] != kNone) {
        found.steps.insert(step_[id]);
      } else if (feed_[id] != kNone) {
        found.feeds.insert(feed_[id]);
      } else {
        pending.insert(pending.end(), graph_[id].inputs.begin(), graph_[id].inputs.end());
      }
    }
    return found;
  }

 private:
  const Graph& graph_;
  std::vector<int32_t> step_;
  std::vector<int32_t> feed_;
  std::vector<NodeId> origin_;
};

}  // namespace

void LinkSteps(const Plan& plan, const std::vector<std::string>& feed_names,
               const std::vector<std::string>& fetch_names, std::vector<StepInfo>& steps) {
  const Sources sources(plan);
  for (size_t i = 0; i < steps.size(); ++i) {
    const Sources::Found found = sources.Of(plan.graph[plan.program.steps[i].node].inputs);
    steps[i].reads.assign(found.steps.begin(), found.steps.end());
    for (const size_t feed : found.feeds) steps[i].feeds.push_back(feed_names[feed]);
  }
  for (size_t i = 0; i < fetch_names.size(); ++i) {
    const Sources::Found found = sources.Of({plan.graph.fetches[i]});
    for (const size_t step : found.steps) steps[step].fetches.push_back(fetch_names[i]);
  }
}

}  // namespace tfmini

#include "ir/guards.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/errors.h"

namespace tfmini {
namespace {

constexpr size_t kMaxConditions = 4096;

}  // namespace

Guards::Guards(const Graph& graph, const Frames& frames)
    : running_(graph.size()), live_(graph.size()), flags_(graph.size(), -1), frame_guards_(frames.count(), -1) {
  Intern({});
  frame_guards_[kRootFrame] = kAlways;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == op::kMerge) {
      VisitMerge(graph, id);
      continue;
    }
    GuardId guard = kAlways;
    for (const Edge edge : node.inputs) guard = Both(guard, Live(edge));
    for (const Edge edge : node.after) guard = Both(guard, Live(edge));
    running_[id] = live_[id] = guard;
    if (sets_[guard].size() > kMaxConditions) {
      Fail(ErrorCode::kResourceExhausted, "{} depends on more than {} conditions", node.Label(), kMaxConditions);
    }
    if (IsSwitch(node)) {
      VisitSwitch(graph, frames, id);
    } else if (node.op == op::kEnter) {
      GuardId& common = frame_guards_[frames.OfOutputs(id)];
      common = common < 0 ? guard : Common(common, guard);
    } else if (node.op == op::kExit) {
      // Seen from outside, the loop's condition always comes to be false.
      std::vector<Condition> outside = sets_[guard];
      std::erase_if(outside, [&](Condition c) { return c.value == 0 && flag_infos_[c.flag].loop == frames.Of(id); });
      live_[id] = Intern(std::move(outside));
    }
  }
}

GuardId Guards::Live(Edge edge) const {
  if (flags_[edge.node] >= 0) {
    if (const auto branch = branches_.find(edge); branch != branches_.end()) return branch->second;
  }
  return live_[edge.node];
}

bool Guards::Implies(GuardId guard, GuardId other) const {
  return guard == other || std::ranges::includes(sets_[guard], sets_[other]);
}

GuardId Guards::Intern(std::vector<Condition> conditions) {
  const auto [entry, is_new] = ids_.try_emplace(conditions, static_cast<GuardId>(sets_.size()));
  if (is_new) sets_.push_back(std::move(conditions));
  return entry->second;
}

GuardId Guards::Both(GuardId a, GuardId b) {
  if (Implies(a, b)) return a;
  if (Implies(b, a)) return b;
  std::vector<Condition> conditions;
  std::ranges::set_union(sets_[a], sets_[b], std::back_inserter(conditions));
  return Intern(std::move(conditions));
}

GuardId Guards::Common(GuardId a, GuardId b) {
  if (a == b) return a;
  std::vector<Condition> conditions;
  std::ranges::set_intersection(sets_[a], sets_[b], std::back_inserter(conditions));
  return Intern(std::move(conditions));
}

// Switches on one predicate share a flag, so that the nodes of a branch share a guard.
void Guards::VisitSwitch(const Graph& graph, const Frames& frames, NodeId id) {
  Edge predicate = graph[id].inputs[1];
  while (graph[predicate.node].op == op::kIdentity) predicate = graph[predicate.node].inputs[0];
  const auto values = static_cast<int32_t>(graph[id].types.size());
  const auto [entry, is_new] = predicate_flags_.try_emplace({predicate, values}, flag_count());
  if (is_new)
    flag_infos_.push_back({values, graph[predicate.node].op == op::kLoopCond ? frames.Of(predicate.node) : -1});
  flags_[id] = entry->second;
  for (int32_t port = 0; port < values; ++port) branches_[{id, port}] = With(running_[id], {flags_[id], port});
}

// Control inputs only order a Merge. It is dead when every data input is.
void Guards::VisitMerge(const Graph& graph, NodeId id) {
  std::vector<GuardId> inputs;
  for (const Edge edge : graph[id].inputs) {
    if (!IsNextIteration(graph[edge.node])) inputs.push_back(Live(edge));
  }
  GuardId common = inputs.at(0);
  for (const GuardId input : inputs) common = Common(common, input);
  running_[id] = live_[id] = common;

  // It is live whenever it runs if one input is, or if the inputs cover every branch of one predicate.
  std::map<int32_t, std::set<int32_t>> covered;
  for (const GuardId input : inputs) {
    std::vector<Condition> own;
    std::ranges::set_difference(sets_[input], sets_[common], std::back_inserter(own));
    if (own.empty()) return;
    if (own.size() > 1) continue;
    std::set<int32_t>& values = covered[own[0].flag];
    values.insert(own[0].value);
    if (std::ssize(values) == flag_infos_[own[0].flag].values) return;
  }
  flags_[id] = flag_count();
  flag_infos_.push_back({2, -1});
  live_[id] = With(common, {flags_[id], 1});
}

}  // namespace tfmini

// Under which conditions each value is live.
//
// TensorFlow finds out at run time, by passing dead values along edges. Here a value's guard is a set of conditions,
// each "flag f holds k", which are all true exactly when the value is live. A Switch sets the flag of its predicate.
// A flag can be stale, but only while another condition of the same guard is false.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "ir/frames.h"
#include "ir/graph.h"

namespace tfmini {

struct Condition {
  int32_t flag;
  int32_t value;
  auto operator<=>(const Condition&) const = default;
};

using GuardId = int32_t;
inline constexpr GuardId kAlways = 0;

class Guards {
 public:
  // The graph must be pruned.
  Guards(const Graph& graph, const Frames& frames);

  // When the node runs. A Merge runs when it might have a live input.
  GuardId Running(NodeId node) const { return running_[node]; }
  // When an output, or a control edge, is live.
  GuardId Live(Edge edge) const;
  // The flag that a Switch sets to its branch, or that a Merge sets to whether it is live. Otherwise -1.
  int32_t FlagOf(NodeId node) const { return flags_[node]; }
  // What all that happens in a loop has in common.
  GuardId OfFrame(FrameId frame) const { return frame_guards_[frame]; }

  const std::vector<Condition>& Conditions(GuardId guard) const { return sets_[guard]; }
  bool Implies(GuardId guard, GuardId other) const;
  int32_t flag_count() const { return static_cast<int32_t>(flag_infos_.size()); }

 private:
  struct FlagInfo {
    int32_t values;
    FrameId loop;  // The frame whose LoopCond it holds, or -1.
  };

  GuardId Intern(std::vector<Condition> conditions);
  GuardId Both(GuardId a, GuardId b);
  GuardId Common(GuardId a, GuardId b);
  GuardId With(GuardId guard, Condition condition) { return Both(guard, Intern({condition})); }
  void VisitSwitch(const Graph& graph, const Frames& frames, NodeId id);
  void VisitMerge(const Graph& graph, NodeId id);

  std::deque<std::vector<Condition>> sets_;
  std::map<std::vector<Condition>, GuardId> ids_;
  std::vector<GuardId> running_;
  std::vector<GuardId> live_;
  std::map<Edge, GuardId> branches_;
  std::vector<int32_t> flags_;
  std::vector<FlagInfo> flag_infos_;
  std::map<std::pair<Edge, int32_t>, int32_t> predicate_flags_;
  std::vector<GuardId> frame_guards_;
};

}  // namespace tfmini

#include "compiler/schedule/schedule.h"

#include <set>
#include <tuple>

#include "core/errors.h"

namespace tfmini {
namespace {

// Within a frame, what is ordered are its own nodes and, each as one unit, the loops directly inside it.
// Units are numbered: first the nodes, then the frames.
class Scheduler {
 public:
  Scheduler(const Graph& graph, const Frames& frames, const Guards& guards)
      : graph_(graph),
        frames_(frames),
        guards_(guards),
        waiting_(graph.size() + frames.count()),
        followers_(waiting_.size()),
        ready_(frames.count()) {}

  std::vector<ScheduleItem> Run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      for (const Edge edge : graph_[id].inputs) {
        if (!IsNextIteration(graph_[edge.node])) Order(edge.node, id);
      }
      for (const Edge edge : graph_[id].after) Order(edge.node, id);
    }
    for (int32_t unit = 0; unit < std::ssize(waiting_); ++unit) {
      if (waiting_[unit] == 0 && unit != UnitOf(kRootFrame)) MakeReady(unit);
    }
    std::vector<ScheduleItem> items;
    GuardId guard = kAlways;
    for (FrameId frame = kRootFrame; frame != kRootFrame || !ready_[frame].empty();) {
      if (ready_[frame].empty()) {
        items.push_back({ScheduleItem::Kind::kLoopEnd, frame});
        Finish(UnitOf(frame));
        guard = guards_.OfFrame(frame);
        frame = frames_[frame].parent;
        continue;
      }
      const int32_t unit = TakeNext(ready_[frame], guard);
      if (unit < graph_.size()) {
        items.push_back({ScheduleItem::Kind::kNode, unit});
        Finish(unit);
      } else {
        frame = unit - graph_.size();
        items.push_back({ScheduleItem::Kind::kLoopBegin, frame});
      }
    }
    for (FrameId frame = 0; frame < frames_.count(); ++frame) {
      if (waiting_[UnitOf(frame)] == 0) continue;
      Fail(ErrorCode::kInvalidModel, "{}: its loop depends on that loop's own result",
           graph_[frames_[frame].first_node].Label());
    }
    return items;
  }

 private:
  // The number of conditions, the guard, the place in the graph's order, and the unit.
  using Entry = std::tuple<size_t, GuardId, NodeId, int32_t>;

  int32_t UnitOf(FrameId frame) const { return graph_.size() + frame; }

  void Order(NodeId before, NodeId after) {
    FrameId before_frame = frames_.Of(before);
    FrameId after_frame = frames_.Of(after);
    while (before_frame != after_frame) {
      const bool lift_before = frames_[before_frame].depth > frames_[after_frame].depth;
      FrameId& frame = lift_before ? before_frame : after_frame;
      (lift_before ? before : after) = UnitOf(frame);
      frame = frames_[frame].parent;
    }
    followers_[before].push_back(after);
    ++waiting_[after];
  }

  void MakeReady(int32_t unit) {
    const bool is_node = unit < graph_.size();
    const FrameId loop = unit - graph_.size();
    const GuardId guard = is_node ? guards_.Running(unit) : guards_.OfFrame(loop);
    ready_[is_node ? frames_.Of(unit) : frames_[loop].parent].emplace(guards_.Conditions(guard).size(), guard,
                                                                      is_node ? unit : frames_[loop].first_node, unit);
  }

  // Stays with the current guard while it can, and then takes the least conditional work.
  int32_t TakeNext(std::set<Entry>& ready, GuardId& guard) const {
    auto next = ready.lower_bound({guards_.Conditions(guard).size(), guard, 0, 0});
    if (next == ready.end() || std::get<1>(*next) != guard) next = ready.begin();
    guard = std::get<1>(*next);
    return std::get<3>(ready.extract(next).value());
  }

  void Finish(int32_t unit) {
    for (const int32_t follower : followers_[unit]) {
      if (--waiting_[follower] == 0) MakeReady(follower);
    }
  }

  const Graph& graph_;
  const Frames& frames_;
  const Guards& guards_;
  std::vector<int32_t> waiting_;
  std::vector<std::vector<int32_t>> followers_;
  std::vector<std::set<Entry>> ready_;
};

}  // namespace

std::vector<ScheduleItem> Schedule(const Graph& graph, const Frames& frames, const Guards& guards) {
  return Scheduler(graph, frames, guards).Run();
}

}  // namespace tfmini

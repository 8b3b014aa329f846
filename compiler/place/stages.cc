// Even stages hold the host's work on data, and odd ones the device's.
#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/place/op_roles.h"
#include "compiler/place/origins.h"
#include "ir/frames.h"

namespace tfmini {
namespace {

template <class Visit>
void ForEachEarlier(const Graph& graph, NodeId id, const Visit& visit) {
  for (const std::vector<Edge>* edges : {&graph[id].inputs, &graph[id].after}) {
    for (const Edge edge : *edges) {
      if (edge.node < id) visit(edge.node);
    }
  }
}

// A loop's results come after all its work, of which `loop_ends` holds the last stage that is known so far.
std::vector<int> EarliestStages(const Graph& graph, const Origins& origins, const Frames& frames,
                                std::vector<int>& loop_ends) {
  std::vector<int> stages(graph.size());
  int last_effect = 0;  // Effects keep their order.
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const bool has_effect = !IsRepeatable(node);
    int& loop_end = loop_ends[frames.Of(id)];
    int stage = has_effect ? last_effect : node.op == op::kExit ? loop_end : 0;
    ForEachEarlier(graph, id, [&](NodeId earlier) {
      stage = std::max(stage, stages[earlier] + (graph[earlier].op == op::kCopyToHost ? 1 : 0));
    });
    if (node.on_device && !node.is_const()) {
      stage |= 1;
    } else if (origins.Of(id) != Origin::kSteady) {
      stage += stage % 2;
    }
    stages[id] = stage;
    loop_end = std::max(loop_end, stage);
    if (has_effect) last_effect = stage;
  }
  return stages;
}

// Shape arithmetic joins its first reader. Reading a shape or what a loop has gathered does not, since that would keep
// the tensor or the container alive.
void DelaySteadyWork(const Graph& graph, const Origins& origins, const Frames& frames, std::vector<int>& stages) {
  constexpr int kNever = std::numeric_limits<int>::max();
  std::vector<int> needed_at(graph.size(), kNever);
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const OpInfo* container = AsContainerOp(node);
    const bool gathers = container != nullptr && container->value_output >= 0 && frames.Of(id) == kRootFrame;
    const bool can_wait =
        origins.Of(id) == Origin::kSteady && !origins.GivesDevice(id) && !ReadsShapesOnly(node) && !gathers;
    if (can_wait && needed_at[id] != kNever) stages[id] = needed_at[id];
    ForEachEarlier(graph, id, [&](NodeId earlier) { needed_at[earlier] = std::min(needed_at[earlier], stages[id]); });
  }
}

}  // namespace

void OrderInStages(Graph& graph) {
  const Origins origins(graph);
  const Frames frames(graph);
  // Each round settles one more of the loops that follow each other. Any order that comes of it is valid.
  constexpr int kMostRounds = 6;
  std::vector<int> loop_ends(frames.count());
  std::vector<int> stages;
  for (int round = 0; round < std::min(frames.count(), kMostRounds); ++round) {
    stages = EarliestStages(graph, origins, frames, loop_ends);
  }
  DelaySteadyWork(graph, origins, frames, stages);
  std::vector<NodeId> order(graph.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&stages](NodeId id) { return stages[id]; });
  graph.Renumber(order);
}

}  // namespace tfmini

#include <algorithm>

#include "compiler/place/op_roles.h"
#include "compiler/place/placement.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// A value is copied at most once, since it starts out in one of two places.
class Copier {
 public:
  Copier(Graph& graph, const Regions& regions) : graph_(graph), regions_(regions), count_(graph.size()) {}

  Edge In(Place place, Edge edge) {
    if (place == Place::kEither || regions_.OnDevice(graph_, edge) == (place == Place::kDevice)) return edge;
    if (const auto made = copies_.find(edge); made != copies_.end()) return made->second;
    const Tensor* constant = place == Place::kDevice ? graph_.ConstantAt(edge) : nullptr;
    const Edge copy = constant != nullptr ? DeviceConstant(edge, *constant) : CopyOutsideLoops(place, edge);
    copies_.insert_or_assign(edge, copy);
    return copy;
  }

 private:
  Edge DeviceConstant(Edge edge, const Tensor& value) {
    const Node& source = graph_[edge.node];
    std::vector<Edge> after = source.is_const() ? source.after : std::vector{edge};
    const Edge constant = graph_.AddConst(graph_[edge.node].name, value, std::move(after));
    graph_[constant.node].on_device = true;
    return constant;
  }

  // A loop invariant is copied before it enters the loop, and then takes the same way in.
  Edge CopyOutsideLoops(Place place, Edge edge) {
    constexpr size_t kLongestWay = 64;
    std::vector<Edge> way = {edge};
    size_t kept = 1;
    while (way.size() < kLongestWay) {
      const Node& node = graph_[way.back().node];
      const bool enters = IsInvariantEnter(node);
      if ((!enters && node.op != op::kIdentity) || node.inputs[0].node >= count_) break;
      way.push_back(node.inputs[0]);
      if (enters) kept = way.size();
    }
    way.resize(kept);
    const auto [entry, is_new] = copies_.try_emplace(way.back());
    if (is_new) {
      entry->second = {graph_.Add({.name = graph_[way.back().node].name,
                                   .op = OpOf(place == Place::kDevice ? op::kCopyToDevice : op::kCopyToHost),
                                   .inputs = {way.back()},
                                   .types = {graph_.TypeOf(edge)},
                                   .on_device = true}),
                       0};
    }
    Edge copy = entry->second;
    for (way.pop_back(); !way.empty(); way.pop_back()) {
      Node twin = graph_[way.back().node];
      twin.inputs[0] = copy;
      copy = {graph_.Add(std::move(twin)), 0};
    }
    return copy;
  }

  Graph& graph_;
  const Regions& regions_;
  NodeId count_;
  std::map<Edge, Edge> copies_;
};

// A feed may stay on the device if all that happens to it on the host is to be passed on towards a copy.
std::vector<bool> FeedsThatHostLeavesAlone(const Graph& graph) {
  std::vector<bool> read(graph.size());
  for (const Edge fetch : graph.fetches) read[fetch.node] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (node.op == op::kCopyToDevice || ReadsShapesOnly(node)) continue;
    const bool passes_on = FollowsInput(node) && node.op != op::kNextIteration && !read[id];
    for (size_t i = passes_on ? 1 : 0; i < node.inputs.size(); ++i) read[node.inputs[i].node] = true;
  }
  std::vector<bool> alone;
  for (const NodeId feed : graph.feeds) alone.push_back(!read[feed]);
  return alone;
}

}  // namespace

std::vector<bool> InsertCopies(Graph& graph, const Regions& regions, bool results_on_device) {
  Copier copier(graph, regions);
  for (NodeId id = 0; id < std::ssize(regions.wants); ++id) {
    for (size_t i = 0; i < regions.wants[id].size(); ++i) {
      graph[id].inputs[i] = copier.In(regions.wants[id][i], graph[id].inputs[i]);
    }
  }
  for (Edge& fetch : graph.fetches) fetch = copier.In(results_on_device ? Place::kEither : Place::kHost, fetch);
  graph.Prune();
  return FeedsThatHostLeavesAlone(graph);
}

}  // namespace tfmini

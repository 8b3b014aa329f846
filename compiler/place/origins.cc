#include "compiler/place/origins.h"

#include <algorithm>

#include "compiler/place/op_roles.h"
#include "ir/frames.h"

namespace tfmini {
namespace {

bool IsFewNumbers(const Node& feed) {
  const PartialShape& shape = feed.attrs.GetShape("shape");
  if (!shape) return feed.types[0] == DType::kBool;
  return shape->rank() <= (IsFloat(feed.types[0]) ? 0 : 1) && IsPlainData(feed.types[0]);
}

}  // namespace

bool IsRepeatable(const Node& node) {
  const bool is_rnn = node.op->Has(kRandomOnlyInTraining);
  if (is_rnn)
    return !node.attrs.Has("is_training") || !node.attrs.Bool("is_training") || node.attrs.Float("dropout") == 0;
  return !node.op.is_plugin() && (!node.stateful || node.op == op::kAssert || UsesContainer(node));
}

Origins::Origins(const Graph& graph) : graph_(graph), origins_(graph.size()), varies_(graph.size()) {
  regions_.gives_device.resize(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    regions_.gives_device[id] = FindGivesDevice(id);
    varies_[id] = FindVaries(id);
  }
  UntilSettled(graph, [this](NodeId id) {
    const Origin origin = FindOrigin(id);
    return std::exchange(origins_[id], origin) != origin;
  });
}

bool Origins::FindGivesDevice(NodeId id) const {
  const Node& node = graph_[id];
  if (node.on_device) return node.op != op::kCopyToHost;
  const auto on_device = [this](Edge edge) { return regions_.OnDevice(graph_, edge); };
  return node.op == op::kMerge ? std::ranges::any_of(node.inputs, on_device)
                               : FollowsInput(node) && on_device(node.inputs[0]);
}

bool Origins::FindVaries(NodeId id) const {
  const Node& node = graph_[id];
  if (IsLoopMerge(graph_, node)) return true;
  if (ReadsShapesOnly(node) || node.op == op::kCopyToDevice) return false;
  return std::ranges::any_of(node.inputs, [this](Edge edge) {
    return varies_[edge.node] && !regions_.OnDevice(graph_, edge) && graph_[edge.node].op != op::kExit;
  });
}

Origin Origins::FindOrigin(NodeId id) const {
  const Node& node = graph_[id];
  if (node.op == op::kFeed) return IsFewNumbers(node) ? Origin::kFed : Origin::kData;
  if (node.op == op::kCopyToHost) return Origin::kData;
  if (GivesDevice(id) || ReadsShapesOnly(node)) return Origin::kSteady;
  if (!IsRepeatable(node)) return Origin::kData;
  if (FollowsInput(node)) return origins_[node.inputs[0].node];
  Origin origin = Origin::kSteady;
  for (const Edge input : node.inputs) origin = std::max(origin, origins_[input.node]);
  return origin;
}

}  // namespace tfmini

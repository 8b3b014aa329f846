#include "compiler/lower/leave_out.h"

#include <algorithm>

#include "compiler/lower/inline.h"
#include "compiler/lower/lower.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "registry/ops/state.h"

namespace tfmini {
namespace {

Tensor Picked(const Tensor& strings, const std::vector<int32_t>& positions) {
  Tensor picked = AllocateTensor(DType::kString, {std::ssize(positions)});
  for (int64_t i = 0; i < picked.size(); ++i) CopyElements(strings, positions[i], picked, i, 1);
  return picked;
}

// A saver reads all of a checkpoint in one node. The variants among that, such as an iterator's state, become
// stand-ins.
void SplitOffVariants(Graph& graph, NodeId id) {
  Node restore = graph[id];
  const Tensor* names = graph.ConstantAt(restore.inputs[1]);
  const Tensor* slices = graph.ConstantAt(restore.inputs[2]);
  const auto is_list = [&](const Tensor* list) { return list != nullptr && list->size() == std::ssize(restore.types); };
  if (std::ranges::none_of(restore.types, IsHandle) || !is_list(names) || !is_list(slices)) return;
  std::vector<int32_t> kept;
  for (int32_t port = 0; port < std::ssize(restore.types); ++port) {
    if (!IsHandle(restore.types[port])) {
      kept.push_back(port);
      continue;
    }
    Node stand_in = FeedNode(restore.name, restore.types[port], std::nullopt);
    stand_in.params = std::make_shared<const StandIn>("RestoreV2 of a variant");
    graph.Redirect({id, port}, {graph.Add(std::move(stand_in)), 0});
  }
  restore.inputs[1] = graph.AddConst(restore.name + "/names", Picked(*names, kept));
  restore.inputs[2] = graph.AddConst(restore.name + "/slices", Picked(*slices, kept));
  std::erase_if(restore.types, IsHandle);
  restore.attrs.Set("dtypes", Attr::Types(restore.types));
  const NodeId rest =
      graph.Add(kept.empty() ? Node{.name = restore.name, .op = OpOf(op::kNoOp), .after = restore.after} : restore);
  graph.Redirect({id, Edge::kNodeItself}, {rest, Edge::kNodeItself});
  for (int32_t port = 0; port < std::ssize(kept); ++port) graph.Redirect({id, kept[port]}, {rest, port});
}

// The name of the resource behind a handle, unless it is an iterator, which any run may start again. Else empty.
std::string ResourceAt(const Graph& graph, Edge handle) {
  if (handle.port == Edge::kNodeItself || graph.TypeOf(handle) != DType::kResource) return "";
  while (ForwardsInput(graph[handle.node])) handle = graph[handle.node].inputs[0];
  const Node& origin = graph[handle.node];
  const bool is_named = origin.attrs.Has("shared_name") && origin.attrs.Has("container");
  return is_named && !origin.op.IsAnyOf({op::kIterator, op::kIteratorV2}) ? ResourceName(origin.name, origin.attrs)
                                                                          : "";
}

}  // namespace

std::map<std::string, std::string> LeaveOutUnsupported(Graph& graph, size_t fed, const KernelTable& kernels) {
  TakeDefaults(graph);
  for (size_t i = fed; i < graph.feeds.size(); ++i)
    graph[graph.feeds[i]].params = std::make_shared<const StandIn>("Placeholder");
  graph.feeds.resize(fed);
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    if (graph[id].op == op::kRestoreV2) SplitOffVariants(graph, id);
  }
  graph.Prune();

  std::vector<std::string> culprits(graph.size());
  std::map<std::string, std::string> unready;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    std::string& culprit = culprits[id];
    if (const auto* stand_in = node.As<StandIn>()) culprit = stand_in->op;
    if (!IsStructural(node) && kernels.Find(node.op).empty()) culprit = node.op.name();
    for (const Edge input : node.inputs) {
      if (culprit.empty()) culprit = culprits[input.node];
    }
    if (!culprit.empty()) {
      if (IsStructural(node) && !node.op.IsAnyOf({op::kFeed, op::kIdentity})) {
        Fail(ErrorCode::kUnsupported, "{} steers a branch or a loop", culprit);
      }
      node.after.insert(node.after.end(), node.inputs.begin(), node.inputs.end());
      for (const Edge edge :
           node.op == op::kIdentity || node.op->Has(kOnlyReadsVariable) ? std::vector<Edge>() : node.after) {
        if (std::string name = ResourceAt(graph, edge); !name.empty()) unready.emplace(std::move(name), culprit);
      }
      node = {.name = node.name, .op = OpOf(op::kNoOp), .after = node.after};
    }
    for (Edge& edge : node.after) {
      if (!culprits[edge.node].empty()) edge.port = Edge::kNodeItself;
    }
  }
  return unready;
}

}  // namespace tfmini

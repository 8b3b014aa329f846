#include <algorithm>
#include <bit>

#include "compiler/passes/passes.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

constexpr size_t kLargestSharedConstant = 1024;  // In bytes. Comparing weights would cost more than it finds.
constexpr int kMostComparisons = 32;

bool CanShare(const Graph& graph, const Node& node) {
  if (node.is_const()) return IsPlainData(node.value.dtype()) && node.value.byte_size() <= kLargestSharedConstant;
  const auto is_resource = [&graph](Edge edge) { return graph.TypeOf(edge) == DType::kResource; };
  return !node.stateful && !IsStructural(node) && std::ranges::none_of(node.types, IsHandle) &&
         std::ranges::none_of(node.inputs, is_resource);
}

size_t Hash(const Node& node) {
  const std::string_view bytes(static_cast<const char*>(node.value.raw_data()), node.value.byte_size());
  size_t hash = std::hash<std::string_view>()(node.is_const() ? bytes : node.op.name());
  for (const std::vector<Edge>* edges : {&node.inputs, &node.after}) {
    for (const Edge edge : *edges) hash = (hash * 1000003 + edge.node) * 31 + edge.port;
  }
  return hash ^ hash >> 29;
}

bool AreEqual(const Node& a, const Node& b) {
  return a.op == b.op && a.params == b.params && a.body == b.body && a.inputs == b.inputs && a.after == b.after &&
         (a.is_const() ? AreIdentical(a.value, b.value) : a.attrs == b.attrs);
}

}  // namespace

void ShareEqualNodes(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  // A hash table whose buckets are lists of nodes, by way of `next`.
  std::vector<NodeId> buckets(std::bit_ceil(2 * static_cast<size_t>(graph.size())), -1);
  std::vector<NodeId> next(graph.size());
  std::vector<size_t> hashes(graph.size());
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (!CanShare(graph, graph[id])) continue;
    Node& node = rewriter.Edit(id);
    for (Edge& edge : node.inputs) edge = graph.Resolve(edge);
    for (Edge& edge : node.after) edge = graph.Resolve(edge);
    hashes[id] = Hash(node);
    NodeId& bucket = buckets[hashes[id] & (buckets.size() - 1)];
    NodeId twin = bucket;
    int compared = 0;
    for (; twin >= 0 && (hashes[twin] != hashes[id] || !AreEqual(graph[twin], node)); twin = next[twin]) ++compared;
    if (twin < 0) {
      if (compared < kMostComparisons) next[id] = std::exchange(bucket, id);
      continue;
    }
    for (int32_t port = Edge::kNodeItself; port < std::ssize(node.types); ++port) {
      rewriter.Redirect({id, port}, {twin, port});
    }
  }
}

}  // namespace tfmini

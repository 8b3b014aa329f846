// What the passes that replace several nodes by one have in common.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace tfmini {

// In a pruned graph its order is one in which the nodes can run, so the last is the one that gives the result.
using NodeSet = std::set<NodeId>;

// Who reads each node, and the shapes. Each is worked out on first use, which must come before the pass adds a node,
// and is not updated.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph) : graph_(graph) {}

  // One entry for each data input that names the node.
  const std::vector<NodeId>& ReadersOf(NodeId id);
  // The node that is its only use of any kind, or -1.
  NodeId SoleReader(NodeId id);
  // Whether it is used for nothing but data inputs of these nodes.
  bool IsReadOnlyBy(NodeId id, const NodeSet& nodes);
  // Whether that holds for each of them but the last.
  bool IsClosed(const NodeSet& nodes);

  const PartialShape& ShapeOf(Edge edge);

 private:
  const Graph& graph_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<int> uses_;
  std::vector<std::vector<PartialShape>> shapes_;
  const PartialShape unknown_;
};

inline bool GivesFloat32(const Node& node) { return !node.types.empty() && node.types[0] == DType::kFloat32; }

// The value of a float32 constant of rank 0.
std::optional<float> ScalarAt(const Graph& graph, Edge edge);
// The elements of a short integer constant of rank 0 or 1.
std::optional<Shape> IntsAt(const Graph& graph, Edge edge);

// Puts `fused` in the place of the last of `nodes`, with the names and the control inputs of all. It must read every
// value that they take from outside, constants apart.
void Replace(Graph& graph, const NodeSet& nodes, Node fused);

// The same for a node that carries the nodes as its parts; see ir/body.h. Whatever else they read follows the
// inputs that `fused` has, but for small constants, which become parts.
void ReplaceKeepingParts(Graph& graph, const NodeSet& nodes, Node fused);

}  // namespace tfmini

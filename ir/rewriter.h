// The one way in which a pass changes a graph. A rewrite keeps every value what it was, so the facts stay true, and it
// keeps what replaces a node in that node's branch and loop, and after the same effects.
#pragma once

#include <set>
#include <vector>

#include "ir/graph.h"

namespace tfmini {

// In a pruned graph its order is one in which the nodes can run.
using NodeSet = std::set<NodeId>;

class Rewriter {
 public:
  // The graph must be pruned.
  explicit Rewriter(Graph& graph) : graph_(graph), committed_(graph.size()) {}

  const Graph& graph() const { return graph_; }
  const Node& operator[](NodeId id) const { return graph_[id]; }
  // The nodes that there were at the last commit. A pass goes through these.
  NodeId size() const { return committed_; }

  // Who reads a node is worked out when it is first asked, and is not updated before the next commit.
  // One entry for each data input that names the node.
  const std::vector<NodeId>& ReadersOf(NodeId id);
  // How often nodes, fetches and targets name it.
  int UsesOf(NodeId id);
  // The node that is its only use of any kind, or -1.
  NodeId SoleReader(NodeId id);
  // Whether it is used for nothing but data inputs of these nodes.
  bool IsReadOnlyBy(NodeId id, const NodeSet& nodes);
  // Whether that holds for each of them but the last.
  bool IsClosed(const NodeSet& nodes);

  // Adds a node for a replacement to read, and gives its first output. It needs no control inputs.
  Edge Add(Node node);
  Edge AddConst(std::string name, Tensor value) { return Add(ConstNode(std::move(name), std::move(value))); }

  // Puts `replacement` in the place of `root`. It stands for `others` too, which stay if something else reads them.
  // It takes over their control inputs, and waits for whatever they read and it does not. Without a name, it gets that
  // of the first of all these nodes; the other names become its `absorbed`. Without types, it gets the root's.
  void Replace(NodeId root, Node replacement, NodeSet others = {});
  // The same for an Identity of `value`, which Simplify removes where the branch and the loop allow.
  void Forward(NodeId root, Edge value, NodeSet others = {});
  // The same for a node that keeps `nodes` as its body; the last of them is the root. Whatever else they read follows
  // the inputs that `fused` has, but for small constants, which go into the body.
  void Fuse(const NodeSet& nodes, Node fused);
  // Replaces each output of a node with a new node of its own, which gets the control inputs that Replace would give.
  void ReplaceOutputs(NodeId root, std::vector<Node> replacements);

  // The control inputs that keep a node where `nodes` are, if it reads only `inputs`.
  std::vector<Edge> ContextOf(const NodeSet& nodes, const std::vector<Edge>& inputs) const;

  // For the passes that change the control flow itself, and so answer for it. Readers change at the next commit.
  void Redirect(Edge from, Edge to);
  Node& Edit(NodeId id);
  Graph& EditGraph();

  // Infers a node's facts again, since those of its inputs may have improved. Returns whether they changed.
  bool UpdateFacts(NodeId id);

  // Prunes the graph, which renumbers it, if anything has changed since the last commit. Returns whether it had.
  bool Commit();

 private:
  void FindReaders();

  Graph& graph_;
  NodeId committed_;
  bool is_changed_ = false;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<int> uses_;
};

}  // namespace tfmini

// The graph that one run needs, as adaptations and passes rewrite it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "ir/attr.h"
#include "ir/facts.h"
#include "ir/structure.h"
#include "tfmini/tensor.h"

namespace tfmini {

using NodeId = int32_t;

// An output of a node or, among control inputs, the node itself.
struct Edge {
  static constexpr int32_t kNodeItself = -1;
  NodeId node = -1;
  int32_t port = 0;
  auto operator<=>(const Edge&) const = default;
};

struct Body;

struct Node {
  std::string name;
  Op op;
  std::vector<Edge> inputs;
  // Control inputs. The node runs after them, in their loop, and not at all if one is in a branch not taken.
  std::vector<Edge> after;
  AttrMap attrs;
  std::vector<DType> types;  // How each output is stored.
  bool stateful = false;     // Never folded or merged with another node.
  bool on_device = false;    // Placement's choice.
  // A float32 node on a device, some of whose inputs or whose output are stored as 16-bit floats. It means the same as
  // with a Cast on each of those.
  bool is_narrow = false;
  Tensor value;  // Of a Const.
  std::shared_ptr<const Params> params;
  std::shared_ptr<const Body> body;   // Of a fused node; see ir/body.h.
  std::vector<std::string> absorbed;  // The names of the nodes that were fused into this one.
  std::vector<Fact> facts;            // Of the outputs, or none before inference.

  // Null unless it has parameters of this type.
  template <class P>
  const P* As() const {
    return dynamic_cast<const P*>(params.get());
  }
  bool is_const() const { return value.has_value(); }
  // "node 'name' (op)".
  std::string Label() const;
};

Node ConstNode(std::string name, Tensor value);
Node IdentityNode(std::string name, Edge input, DType dtype);

class Graph {
 public:
  // References to nodes stay valid until Prune.
  NodeId Add(Node node);
  Edge AddConst(std::string name, Tensor value, std::vector<Edge> after = {});

  Node& operator[](NodeId id) { return *nodes_[id]; }
  const Node& operator[](NodeId id) const { return *nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }

  // Invalid where the producer has no such output, or has not been checked yet.
  DType TypeOf(Edge edge) const;
  std::vector<DType> InputTypes(const Node& node) const;

  // It claims nothing where there has been no inference; see ir/infer.h.
  const Fact& FactOf(Edge edge) const;
  std::vector<const Fact*> InputFacts(const Node& node) const;
  Symbol NewSymbol() { return ++symbol_count_; }
  Symbol symbol_count() const { return symbol_count_; }
  void ForgetFacts();

  // The constant that an edge carries whenever it is live, seen through Identity, Switch and loop-invariant Enter.
  // Null if it is none.
  const Tensor* ConstantAt(Edge edge) const;

  // Makes every reader of `from` read `to`, from the next Prune on. Readers added in between are redirected too, so
  // `to` must not depend on `from`.
  void Redirect(Edge from, Edge to);
  // Follows the redirections that Prune has not applied yet.
  Edge Resolve(Edge edge) const;

  // Applies redirections, drops the nodes that no fetch or target needs, and renumbers the rest so that each comes
  // after its inputs, but for those from a NextIteration. Feeds stay. Throws Error on any other cycle.
  void Prune();
  // Keeps these nodes, in this order. They must include all that they read.
  void Renumber(const std::vector<NodeId>& order);

  // For each node, how often its outputs or the node itself are named by nodes, fetches and targets.
  std::vector<int> CountUses() const;

  std::vector<NodeId> feeds;
  std::vector<Edge> fetches;
  std::vector<Edge> targets;

 private:
  std::vector<NodeId> NeededInOrder() const;
  void ChangeEachEdge(FunctionRef<Edge(Edge)> change);

  std::vector<std::unique_ptr<Node>> nodes_;
  // By node, then by port from kNodeItself on. Either list may end early, and an edge without a node is none.
  std::vector<std::vector<Edge>> redirections_;
  Symbol symbol_count_ = 0;
};

// Whether the executor itself carries out the node, which then has no kernel.
inline bool IsStructural(const Node& node) { return node.op->Has(kStructural); }
inline bool IsSwitch(const Node& node) { return node.op == op::kSwitch || node.op == op::kSwitchN; }
inline bool IsInvariantEnter(const Node& node) { return node.op == op::kEnter && node.attrs.Bool("is_constant"); }
// Whether each output, whenever it is live, is input 0.
inline bool ForwardsInput(const Node& node) {
  return node.op == op::kIdentity || IsSwitch(node) || IsInvariantEnter(node);
}
inline bool IsNextIteration(const Node& node) {
  return node.op == op::kNextIteration || node.op == op::kRefNextIteration;
}
// Whether the node is a Merge with an input from a NextIteration.
bool IsLoopMerge(const Graph& graph, const Node& node);

}  // namespace tfmini

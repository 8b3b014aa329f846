// Questions about what an edge carries, for the passes on recurrent loops.
#pragma once

#include <optional>
#include <string_view>

#include "core/function_ref.h"
#include "ir/graph.h"

namespace tfmini::recurrent {

// Where a value comes from, past the nodes that only hand it on. A loop variable comes from its Merge.
Edge Forwarded(const Graph& graph, Edge edge);
// The same, and past products with float32 ones, which is what Keras's dropout leaves at inference.
Edge Source(const Graph& graph, Edge edge);
// The node there, if it has this op.
const Node* Producer(const Graph& graph, Edge edge, OpId op);

// Of a constant scalar, and of a constant integer scalar or short vector.
std::optional<double> RealAt(const Graph& graph, Edge edge);
std::optional<std::vector<int64_t>> IntsAt(const Graph& graph, Edge edge);
inline bool HoldsInts(const Graph& graph, Edge edge, const std::vector<int64_t>& values) {
  return IntsAt(graph, edge) == values;
}
// Whether a constant axis is the last of this many.
bool IsLastAxis(const Graph& graph, Edge edge, int rank);
bool HoldsZeros(const Graph& graph, Edge edge);

// The same integers, perhaps of another type.
Edge SourceOfIntegers(const Graph& graph, Edge edge);

// A tensor of rank 3, as `source` with its first two axes swapped, or one of them reversed, or both.
struct Rearranged {
  // The same tensor in terms of the input of the node at `source`, if it can be said so.
  std::optional<Rearranged> Deeper(const Graph& graph) const;

  Edge source;
  bool swapped = false;
  int reversed_axis = -1;       // Of the source.
  std::optional<Edge> lengths;  // Of a reversal by ReverseSequence.
};

// The control inputs that give a node the effects, the branch and the loop that `edges` wait for, but none of their
// work. The node reads `kept` anyway. The nodes that `dissolves` names count as work, whatever they are.
std::vector<Edge> ContextOf(const Graph& graph, std::vector<Edge> edges, const std::vector<Edge>& kept,
                            FunctionRef<bool(NodeId)> dissolves);

// Adds nodes beside one, with its name in front of theirs and with these control inputs.
class NodeAdder {
 public:
  NodeAdder(Graph& graph, std::string name, std::vector<Edge> after)
      : graph_(graph), name_(std::move(name)), after_(std::move(after)) {}

  Edge Dims(Edge x, const Tensor& axes, DType dtype = DType::kInt32);
  Edge Gather(Edge x, Edge indices);
  Edge Swapped(Edge x);
  Edge Reversed(Edge x, int axis, std::optional<Edge> lengths = {});
  // Its two outputs are the halves of the last axis.
  NodeId Halves(Edge x);

 private:
  Edge Const(const Tensor& value) { return graph_.AddConst(name_ + "/const", value, after_); }
  Edge Add(OpId op, std::vector<Edge> inputs, AttrMap attrs, std::vector<DType> types);

  Graph& graph_;
  std::string name_;
  std::vector<Edge> after_;
};

// Makes a node an Identity of `value`, so that it keeps its name and its readers.
void BecomeIdentity(Node& node, Edge value, std::vector<Edge> after);

}  // namespace tfmini::recurrent

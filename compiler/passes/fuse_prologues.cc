#include <algorithm>
#include <map>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/weights.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "registry/ops/prologue.h"

namespace tfmini {
namespace {

constexpr size_t kMostParts = 64;

bool JoinsChannels(const Graph& graph, const Node& node, int rank) {
  const Shape axis = node.op == op::kConcatV2 ? IntsAt(graph, node.inputs.back()).value_or(Shape()) : Shape();
  const auto has_rank = [&](Edge part) { return graph.FactOf(part).rank() == rank; };
  return (axis == Shape{-1} || axis == Shape{rank - 1}) && node.inputs.size() <= kMostParts + 1 &&
         std::all_of(node.inputs.begin(), node.inputs.end() - 1, has_rank);
}

// Follows a product's input backwards through the nodes that it can take in.
class Match {
 public:
  Match(Rewriter& rewriter, NodeId product)
      : rewriter_(rewriter), graph_(rewriter.graph()), nodes_{product}, x_(graph_[product].inputs[0]) {
    const Node& node = graph_[product];
    const Dims dims = graph_.FactOf(x_).shape.value_or(Dims());
    prologue_.rank = static_cast<int>(dims.size());
    prologue_.channels = dims.empty() ? 0 : dims.back().number().value_or(0);
    const Shape& weights = graph_.ConstantAt(node.inputs[1])->shape();
    const bool is_matmul = node.op == op::kMatMul;
    const int64_t depth = weights.end()[is_matmul && node.attrs.Bool("transpose_b") ? -1 : -2];
    if (prologue_.rank < 2 || prologue_.channels != depth || (is_matmul && node.attrs.Bool("transpose_a"))) return;
    // A window would meet each pixel many times, and the padding not at all.
    if (is_matmul || IsPointwise(node, weights)) MatchArithmetic();
    if (JoinsChannels(graph_, graph_[x_.node], prologue_.rank)) concat_ = x_.node;
  }

  NodeId concat() const { return concat_; }
  // The node that reads the concat.
  NodeId first() const { return *nodes_.begin(); }

  void Fuse(bool takes_concat) {
    Node fused = {.op = OpOf(op::kPrologue), .inputs = graph_[*nodes_.rbegin()].inputs};
    fused.inputs[0] = x_;
    if (takes_concat) {
      const std::vector<Edge>& parts = graph_[concat_].inputs;
      nodes_.insert(concat_);
      prologue_.parts = static_cast<int>(parts.size() - 1);
      fused.inputs[0] = parts[0];
      fused.inputs.insert(fused.inputs.end(), parts.begin() + 1, parts.end() - 1);
    }
    if (nodes_.size() == 1) return;
    if (prologue_.has_gate) fused.inputs.push_back(gate_);
    if (prologue_.has_gate || !prologue_.mean.empty() || !prologue_.gain.empty() || !prologue_.offset.empty()) {
      prologue_.mean.resize(prologue_.channels, 0);
      prologue_.gain.resize(prologue_.channels, 1);
      prologue_.offset.resize(prologue_.channels, 0);
    }
    fused.params = std::make_shared<const Prologue>(std::move(prologue_));
    rewriter_.Fuse(nodes_, std::move(fused));
  }

 private:
  static bool IsPointwise(const Node& conv, const Shape& filter) {
    const auto is_one = [](int64_t size) { return size == 1; };
    return std::all_of(filter.begin(), filter.end() - 2, is_one) &&
           std::ranges::all_of(conv.attrs.Ints("strides"), is_one) && conv.attrs.String("padding") != "EXPLICIT";
  }

  const Node& source() const { return graph_[x_.node]; }
  bool IsFree() { return x_.port == 0 && rewriter_.SoleReader(x_.node) >= 0; }
  bool HasResultShape(Edge edge) const { return HasDims(graph_, edge, graph_.FactOf(x_).shape.value_or(Dims())); }
  void Take(int input) {
    nodes_.insert(x_.node);
    x_ = source().inputs[input];
  }

  void MatchArithmetic() {
    if (IsFree() && source().op->activation != Activation::kNone) {
      prologue_.activation = source().op->activation;
      if (source().op == op::kLeakyRelu) prologue_.alpha = source().attrs.Float("alpha");
      Take(0);
    }
    if (const auto terms = TermsOfBatchNorm(graph_, source(), prologue_.channels, prologue_.rank); terms && IsFree()) {
      prologue_.mean.assign(terms->mean.begin(), terms->mean.end());
      prologue_.gain.assign(terms->gain.begin(), terms->gain.end());
      prologue_.offset.assign(terms->offset.begin(), terms->offset.end());
      return Take(0);
    }
    MatchConstant(op::kAddV2, prologue_.offset);
    MatchConstant(op::kMul, prologue_.gain);
    if (prologue_.gain.empty()) MatchGate();
    MatchConstant(op::kSub, prologue_.mean);
  }

  void MatchConstant(OpId op, std::vector<float>& values) {
    for (int side = 0; side < (op == op::kSub ? 1 : 2) && source().op == op && IsFree(); ++side) {
      const std::vector<double> found =
          PerChannel(graph_, source().inputs[1 - side], prologue_.channels, prologue_.rank);
      if (found.empty() || !HasResultShape(source().inputs[side])) continue;
      values.assign(found.begin(), found.end());
      return Take(side);
    }
  }

  void MatchGate() {
    for (int side = 0; side < 2 && prologue_.rank > 2 && source().op == op::kMul && IsFree(); ++side) {
      const Shape gate = ShapeAt(graph_, source().inputs[1 - side]).value_or(Shape());
      if (gate.rank() != prologue_.rank || gate.end()[-1] != prologue_.channels ||
          !std::all_of(gate.begin() + 1, gate.end() - 1, [](int64_t size) { return size == 1; })) {
        continue;
      }
      prologue_.has_gate = true;
      gate_ = source().inputs[1 - side];
      return Take(side);
    }
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  NodeSet nodes_;
  Edge x_;
  Edge gate_;
  NodeId concat_ = -1;
  Prologue prologue_;
};

// The matches, and the concats that need not be made: those that only matches and such concats read.
struct Matches {
  explicit Matches(Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    NodeSet takers;
    for (NodeId id = rewriter.size() - 1; id >= 0; --id) {
      const Node& node = graph[id];
      if (node.op == op::kConcatV2 && JoinsChannels(graph, node, node.facts[0].rank())) {
        const auto is_taker = [&](NodeId reader) { return takers.contains(reader); };
        const auto may_look_through = [&](NodeId reader) {
          return is_taker(reader) || graph[reader].op == op::kConcatV2;
        };
        const std::vector<NodeId>& readers = rewriter.ReadersOf(id);
        if (std::ranges::any_of(readers, is_taker) && std::ranges::all_of(readers, may_look_through))
          concats.insert(id);
      }
      if (!node.op.IsAnyOf({op::kConv2D, op::kConv3D, op::kMatMul}) || !LayoutOfWeights(graph, node)) continue;
      // That is for a separable block.
      if (const NodeId next = rewriter.SoleReader(id); next >= 0 && graph[next].op->Has(kDepthwise)) continue;
      if (all.emplace_back(rewriter, id).concat() >= 0) takers.insert(all.back().first());
    }
  }

  std::vector<Match> all;
  NodeSet concats;
};

// A dense block joins each layer's result to the concat before.
void Flatten(Rewriter& rewriter, NodeId id, const NodeSet& concats) {
  Node concat = rewriter[id];
  std::vector<Edge> inputs;
  NodeSet replaced;
  for (const Edge input : concat.inputs) {
    const std::vector<Edge>& inner = rewriter[input.node].inputs;
    if (!concats.contains(input.node)) {
      inputs.push_back(input);
      continue;
    }
    inputs.insert(inputs.end(), inner.begin(), inner.end() - 1);
    replaced.insert(input.node);
  }
  if (replaced.empty() || inputs.size() > kMostParts + 1) return;
  replaced.insert(id);
  concat.attrs.Set("N", Attr::Int(std::ssize(inputs) - 1));
  concat.after = rewriter.ContextOf(replaced, inputs);
  concat.inputs = std::move(inputs);
  rewriter.Edit(id) = std::move(concat);
}

}  // namespace

void FusePrologues(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  const NodeSet concats = Matches(rewriter).concats;
  for (NodeId id = 0; id < rewriter.size() && !concats.empty(); ++id) {
    if (graph[id].op == op::kConcatV2 && JoinsChannels(graph, graph[id], graph[id].facts[0].rank()))
      Flatten(rewriter, id, concats);
  }
  rewriter.Commit();
  Matches matches(rewriter);
  for (Match& match : matches.all) match.Fuse(matches.concats.contains(match.concat()));
}

}  // namespace tfmini

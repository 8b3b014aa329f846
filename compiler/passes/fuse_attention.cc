#include <algorithm>
#include <cmath>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "registry/ops/attention_spec.h"
#include "registry/ops/einsum_terms.h"

namespace tfmini {
namespace {

constexpr int kLongestWay = 8;

bool IsOneOf(const Node& node, std::initializer_list<OpId> ops) { return GivesFloat32(node) && node.op.IsAnyOf(ops); }

// The labels of a product's last axes, if it sums over exactly one.
std::optional<EinsumTerms> TermsOf(const Graph& graph, const Node& node) {
  if (!GivesFloat32(node) || !node.op->Has(kBatchedProduct) ||
      graph.InputTypes(node) != std::vector(2, DType::kFloat32)) {
    return std::nullopt;
  }
  if (node.op != op::kEinsum) {
    return EinsumTerms{{node.attrs.Bool("adj_x") ? "km" : "mk", node.attrs.Bool("adj_y") ? "nk" : "kn"}, "mn"};
  }
  const std::string& equation = node.attrs.String("equation");
  const std::optional<EinsumTerms> terms = EinsumTerms::Parse(equation);
  return terms && terms->Summed().size() == 1 && equation.find('.') == std::string::npos ? terms : std::nullopt;
}

// `back` is 1 for the last axis. Gives 0 for an axis that has no label.
char LabelAt(const std::string& term, int64_t back) { return back <= std::ssize(term) ? term.end()[-back] : '\0'; }

// The input that a node multiplies or divides by an ordinary constant, or -1.
int ScaledInput(const Graph& graph, const Node& node) {
  if (!IsOneOf(node, {op::kMul, op::kRealDiv, op::kDiv})) return -1;
  for (const int side : {0, 1}) {
    const float size = std::abs(ScalarAt(graph, node.inputs[1 - side]).value_or(0));
    if (size > 1e-6F && size < 1e6F && (side == 0 || node.op == op::kMul)) return side;
  }
  return -1;
}

std::optional<Shape> OrderOf(const Graph& graph, const Node& node) {
  return IsOneOf(node, {op::kTranspose}) ? IntsAt(graph, node.inputs[1]) : std::nullopt;
}

// Matches outwards from a softmax. The key axis is tracked by its distance from the end.
class Attention {
 public:
  Attention(Rewriter& rewriter, NodeId softmax) : rewriter_(rewriter), graph_(rewriter.graph()), nodes_{softmax} {}

  bool Fuse(bool for_gpu) {
    const NodeId softmax = *nodes_.begin();
    if (!MatchScores(graph_[softmax].inputs[0], 1, kLongestWay) || !MatchMixing(softmax)) return false;
    if (masks_.size() > AttentionLayout::kMostMasks) return false;
    if (for_gpu && IsTooWideForGpu()) return false;
    TakeRearrangements();
    for (Edge& mask : masks_) {
      if (graph_[mask.node].op != op::kDiagonals) continue;
      nodes_.insert(mask.node);
      mask = graph_[mask.node].inputs[0];
    }
    Node fused{.op = OpOf(op::kAttention), .inputs = masks_};
    std::erase_if(fused.inputs, [this](Edge mask) { return nodes_.contains(mask.node); });
    for (const NodeId id : nodes_) {
      for (const Edge input : graph_[id].inputs) {
        const bool is_tensor = graph_.TypeOf(input) == DType::kFloat32 && !ScalarAt(graph_, input);
        if (is_tensor && !nodes_.contains(input.node) && std::ranges::count(fused.inputs, input) == 0) {
          fused.inputs.push_back(input);
        }
      }
    }
    if (fused.inputs.empty() || fused.inputs.size() > kAttentionTensors) return false;
    fused.inputs.resize(kAttentionTensors, Edge(fused.inputs[0]));
    rewriter_.Fuse(nodes_, std::move(fused));
    return true;
  }

 private:
  // The mask that the node applies to its input `side`, if it is such a node.
  std::optional<Edge> MaskOf(const Node& node, int side) const {
    if (IsOneOf(node, {op::kSelectV2})) {
      return side > 0 && ScalarAt(graph_, node.inputs[3 - side]) ? std::optional(node.inputs[0]) : std::nullopt;
    }
    const bool fits =
        IsOneOf(node, {op::kAddV2, op::kMul}) || (side == 0 && IsOneOf(node, {op::kSub, op::kRealDiv, op::kDiv}));
    return fits ? std::optional(node.inputs[1 - side]) : std::nullopt;
  }

  // A scale that comes after a mask counts as a mask, so whether one came before is known only on the way back.
  bool MatchScores(Edge edge, int64_t back, int budget) {
    const Node& node = graph_[edge.node];
    if (budget == 0 || rewriter_.SoleReader(edge.node) < 0) return false;
    if (const std::optional<EinsumTerms> terms = TermsOf(graph_, node)) {
      const char key = LabelAt(terms->result, back);
      if (std::ranges::count(terms->operands[0] + terms->operands[1], key) != 1) return false;
      operands_ = node.inputs;
    } else if (const std::optional<Shape> order = OrderOf(graph_, node)) {
      const int64_t source = back <= order->rank() ? order->rank() - order->end()[-back] : 0;
      if (source < 1 || !MatchScores(node.inputs[0], source, budget - 1)) return false;
    } else {
      int side = 0;
      const auto leads_on = [&] { return MaskOf(node, side) && MatchScores(node.inputs[side], back, budget - 1); };
      while (side < std::ssize(node.inputs) && !leads_on()) ++side;
      if (side == std::ssize(node.inputs)) return false;
      if (!masks_.empty() || ScaledInput(graph_, node) != side) masks_.push_back(*MaskOf(node, side));
    }
    nodes_.insert(edge.node);
    return true;
  }

  bool MatchMixing(NodeId id) {
    int64_t back = 1;
    for (int step = 0; step < kLongestWay; ++step) {
      const NodeId reader = rewriter_.SoleReader(id);
      if (reader < 0) return false;
      const Node& node = graph_[reader];
      const auto side = static_cast<int>(std::ranges::find(node.inputs, id, &Edge::node) - node.inputs.begin());
      nodes_.insert(id = reader);
      if (const std::optional<EinsumTerms> terms = TermsOf(graph_, node)) {
        mixing_ = id;
        value_side_ = 1 - side;
        operands_.push_back(node.inputs[value_side_]);
        for (id = rewriter_.SoleReader(id); id >= 0 && OrderOf(graph_, graph_[id]); id = rewriter_.SoleReader(id))
          nodes_.insert(id);
        return LabelAt(terms->operands[side], back) == terms->Summed()[0];
      }
      if (const std::optional<Shape> order = OrderOf(graph_, node)) {
        back = order->end() - std::ranges::find(*order, order->rank() - back);
        if (back == 0) return false;
        continue;
      }
      const std::optional<Edge> mask = MaskOf(node, side);
      if (!mask || (node.op == op::kSelectV2 ? ScalarAt(graph_, node.inputs[3 - side]) != 0 : node.op != op::kMul))
        return false;
      masks_.push_back(*mask);
    }
    return false;
  }

  // Whether cuBLAS would do better. The GPU's kernel works out the scores anew for each 64 columns of the result.
  bool IsTooWideForGpu() {
    constexpr int64_t kWidest = 128;
    const Node& mixing = graph_[mixing_];
    if (mixing.op == op::kEinsum) return false;  // Its operands would be copied into matrices.
    const int back = (value_side_ == 1 ? mixing.attrs.Bool("adj_y") : !mixing.attrs.Bool("adj_x")) ? 2 : 1;
    const Shape shape = ShapeAt(graph_, operands_.back()).value_or(Shape());
    return back <= shape.rank() && shape.end()[-back] > kWidest;
  }

  // A reshape of transposed elements would need a copy, so the way back from a Reshape passes no Transpose.
  void TakeRearrangements() {
    NodeSet candidates;
    for (Edge edge : operands_) {
      bool reshaped = false;
      for (int step = 0; step < kLongestWay; ++step) {
        const Node& node = graph_[edge.node];
        int source = ScaledInput(graph_, node);
        if (node.op == op::kReshape || (!reshaped && (node.op == op::kUnpack || OrderOf(graph_, node)))) source = 0;
        if (node.op == op::kSplit && IntsAt(graph_, node.inputs[0])) source = 1;
        if (source < 0) break;
        reshaped |= node.op == op::kReshape;
        candidates.insert(edge.node);
        edge = node.inputs[source];
      }
    }
    for (auto id = candidates.rbegin(); id != candidates.rend(); ++id) {
      if (rewriter_.IsReadOnlyBy(*id, nodes_)) nodes_.insert(*id);
    }
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  NodeSet nodes_;
  std::vector<Edge> operands_;  // Of the first product, and then the values.
  std::vector<Edge> masks_;
  NodeId mixing_ = -1;
  int value_side_ = 0;
};

}  // namespace

void FuseAttention(Rewriter& rewriter, bool for_gpu) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (!IsOneOf(graph[id], {op::kSoftmax})) continue;
    Attention(rewriter, id).Fuse(for_gpu);
  }
}

}  // namespace tfmini

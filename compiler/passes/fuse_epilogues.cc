#include <algorithm>
#include <cmath>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/weights.h"
#include "core/tensors.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/ids.h"
#include "registry/ops/round_weights.h"

namespace tfmini {
namespace {

// The only reader of each node, or -1. A reader counts only if its own outputs past the first are unused.
std::vector<NodeId> SoleReaders(const Graph& graph) {
  const std::vector<int> uses = graph.CountUses();
  std::vector<bool> gives_more(graph.size());
  const auto note_ports = [&gives_more](const std::vector<Edge>& edges) {
    for (const Edge edge : edges) gives_more[edge.node] = gives_more[edge.node] || edge.port > 0;
  };
  note_ports(graph.fetches);
  note_ports(graph.targets);
  for (NodeId id = 0; id < graph.size(); ++id) {
    note_ports(graph[id].inputs);
    note_ports(graph[id].after);
  }
  std::vector<NodeId> readers(graph.size(), -1);
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Edge input : graph[id].inputs) {
      if (uses[input.node] == 1 && !gives_more[id]) readers[input.node] = id;
    }
  }
  return readers;
}

// Follows one convolution or matmul through the nodes that it can take in.
class Chain {
 public:
  Chain(Rewriter& rewriter, std::vector<NodeId>& readers, NodeId head, const WeightLayout& layout)
      : rewriter_(rewriter),
        graph_(rewriter.graph()),
        readers_(readers),
        layout_(layout),
        fused_(rewriter[head]),
        tail_(head),
        scale_(layout.channels, 1),
        shift_(layout.channels, 0) {}

  bool Fuse() {
    const NodeId head = tail_;
    while (Take(&Chain::MatchAffine)) {
    }
    Take(&Chain::MatchResidual);
    Take(&Chain::MatchActivation);
    if (tail_ == head) return false;

    if (std::ranges::any_of(scale_, [](double factor) { return factor != 1; })) {
      epilogue_.scale.assign(scale_.begin(), scale_.end());
    }
    if (has_bias_) {
      epilogue_.bias = static_cast<int>(fused_.inputs.size());
      const Tensor bias = Tensor::From<float>({layout_.channels}, {shift_.begin(), shift_.end()});
      fused_.inputs.push_back(rewriter_.AddConst(fused_.name + "/bias", bias));
    }
    if (residual_) {
      epilogue_.residual = static_cast<int>(fused_.inputs.size());
      fused_.inputs.push_back(*residual_);
    }
    SetEpilogue(fused_, std::move(epilogue_));
    rewriter_.Replace(tail_, std::move(fused_), std::move(taken_));
    return true;
  }

 private:
  bool Take(bool (Chain::*match)(const Node&)) {
    const NodeId next = readers_[tail_];
    if (next < 0 || !(this->*match)(graph_[next])) return false;
    const Node& node = graph_[next];
    for (const Edge input : node.inputs) {
      // No other chain may take this node too.
      if (input.node < std::ssize(readers_)) readers_[input.node] = -1;
    }
    taken_.insert(tail_);
    tail_ = next;
    return true;
  }

  // Whether a scale would round weights whose sums are exact without it.
  bool RoundsIntegers(const std::vector<double>& scale) const {
    return std::ranges::any_of(scale, [](double factor) { return std::abs(factor) != 1; }) &&
           HasIntegerChannel(*graph_.ConstantAt(fused_.inputs[1]), layout_.channels, layout_.inner);
  }

  // Composes y * scale + shift with what came before. Extreme factors stay apart, as they could overflow the weights.
  bool Apply(const std::vector<double>& scale, const std::vector<double>& shift) {
    if (RoundsIntegers(scale)) return false;
    std::vector<double> new_scale = scale_;
    std::vector<double> new_shift = shift_;
    for (size_t c = 0; c < scale_.size(); ++c) {
      if (!scale.empty()) new_scale[c] *= scale[c];
      new_shift[c] = new_shift[c] * (scale.empty() ? 1 : scale[c]) + (shift.empty() ? 0 : shift[c]);
      if (!(std::abs(new_scale[c]) < 1e18 && std::abs(new_shift[c]) < 1e30)) return false;
    }
    scale_ = std::move(new_scale);
    shift_ = std::move(new_shift);
    has_bias_ |= !shift.empty();
    return true;
  }

  bool MatchBatchNorm(const Node& node) {
    std::optional<ChannelTerms> terms = TermsOfBatchNorm(graph_, node, layout_.channels, layout_.output_rank);
    if (!terms || node.inputs[0].node != tail_) return false;
    for (int64_t c = 0; c < layout_.channels; ++c) terms->offset[c] -= terms->mean[c] * terms->gain[c];
    return Apply(terms->gain, terms->offset);
  }

  bool MatchAffine(const Node& node) {
    if (node.op == op::kFusedBatchNormV3) return MatchBatchNorm(node);
    if (node.inputs.size() != 2) return false;
    const bool comes_first = node.inputs[0].node == tail_;
    const bool is_bias = node.op == op::kBiasAdd && comes_first && node.attrs.String("data_format") == "NHWC";
    const Edge operand = node.inputs[comes_first ? 1 : 0];
    std::vector<double> values = PerChannel(graph_, operand, layout_.channels, layout_.output_rank);
    if (values.empty() || (is_bias && !HasDims(graph_, operand, {layout_.channels}))) return false;
    if (is_bias || node.op == op::kAddV2) return Apply({}, values);
    if (node.op == op::kMul) return Apply(values, {});
    if (node.op != op::kSub || !comes_first) return false;
    for (double& value : values) value = -value;
    return Apply({}, values);
  }

  bool MatchResidual(const Node& node) {
    if (node.op != op::kAddV2) return false;
    const Edge other = node.inputs[node.inputs[0].node == tail_ ? 1 : 0];
    if (graph_.ConstantAt(other) != nullptr) return false;
    residual_ = other;
    return true;
  }

  bool MatchActivation(const Node& node) {
    if (node.op->activation == Activation::kNone) return false;
    epilogue_.activation = node.op;
    if (node.op == op::kLeakyRelu) epilogue_.alpha = node.attrs.Float("alpha");
    return true;
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<NodeId>& readers_;
  WeightLayout layout_;
  Node fused_;
  NodeId tail_;
  NodeSet taken_;
  std::vector<double> scale_;
  std::vector<double> shift_;
  bool has_bias_ = false;
  std::optional<Edge> residual_;
  Epilogue epilogue_;
};

// A transposed convolution may be grouped, and then has more output channels than its filter shows.
bool ChannelsAreKnown(const Node& node, const WeightLayout& layout) {
  if (!node.op->Has(kTransposed)) return true;
  const MaybeDims& shape = node.facts.at(0).shape;
  return shape && shape->back() == layout.channels;
}

}  // namespace

void FuseEpilogues(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  std::vector<NodeId> readers = SoleReaders(graph);
  // Last first: of two branches that meet in an addition, the later one takes it, when the other is complete.
  for (NodeId id = rewriter.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const std::optional<WeightLayout> layout = !HasEpilogue(node) ? LayoutOfWeights(graph, node) : std::nullopt;
    if (layout && ChannelsAreKnown(node, *layout)) Chain(rewriter, readers, id, *layout).Fuse();
  }
}

}  // namespace tfmini

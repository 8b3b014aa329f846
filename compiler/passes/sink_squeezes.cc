#include <algorithm>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/shapes.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

constexpr int kRank = 3;  // Of the squeezed tensors.

class SqueezeSinker {
 public:
  explicit SqueezeSinker(Rewriter& rewriter)
      : rewriter_(rewriter), graph_(rewriter.graph()), axes_(graph_.size(), -1) {}

  void Run() {
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      const Node& node = graph_[id];
      if (!GivesFloat32(node) || node.inputs.empty()) continue;
      if (node.op == op::kSqueeze) {
        const int axis = graph_[node.inputs[0].node].op->spatial_rank == 2 ? UnitAxisOf(graph_, node) : -1;
        if ((axis == 1 || axis == 2) && RankOf({id, 0}) == kRank) axes_[id] = axis;
      } else if (node.op == op::kExpandDims) {
        Expand(id);
      } else if (RankOf({id, 0}) == kRank) {
        const auto squeezed = std::ranges::find_if(node.inputs, [this](Edge input) { return AxisAt(input) >= 0; });
        if (squeezed != node.inputs.end()) Sink(id, AxisAt(*squeezed));
      }
    }
  }

 private:
  int RankOf(Edge edge) const { return graph_.FactOf(edge).rank(); }
  int AxisAt(Edge edge) const { return edge.node < std::ssize(axes_) ? axes_[edge.node] : -1; }

  // How many of the node's first inputs are tensors that can gain an axis. None if the node cannot.
  size_t TensorsOf(const Node& node) const {
    if (node.op == op::kBiasAdd) return RankOf(node.inputs[1]) == 1 ? 1 : 0;
    if (node.op->Has(kChains)) return node.inputs.size();
    if (node.op == op::kPadV2) {
      const Tensor* amounts = graph_.ConstantAt(node.inputs[1]);
      return amounts != nullptr && amounts->shape() == Shape{kRank, 2} ? 1 : 0;
    }
    const Shape axis = node.op == op::kConcatV2 ? IntsAt(graph_, node.inputs.back()).value_or(Shape()) : Shape();
    return axis == Shape{-1} || axis == Shape{kRank - 1} ? node.inputs.size() - 1 : 0;
  }

  // The node as it works on tensors with the axis, or nothing. It adds the squeezes that it looks through to
  // `replaced`.
  std::optional<Node> Widened(NodeId id, int axis, NodeSet& replaced) {
    Node node = graph_[id];
    const size_t tensors = TensorsOf(node);
    const int least_rank = node.op->Has(kChains) ? 0 : kRank;
    const auto fits = [&](Edge input) { return RankOf(input) >= least_rank && RankOf(input) <= kRank; };
    if (tensors == 0 || !std::all_of(node.inputs.begin(), node.inputs.begin() + tensors, fits)) return std::nullopt;
    for (Edge& input : std::span(node.inputs).first(tensors)) {
      if (AxisAt(input) == axis) {
        replaced.insert(input.node);
        input = graph_[input.node].inputs[0];
      } else if (const int own_axis = axis - (kRank - RankOf(input)); own_axis > 0) {
        const Edge where = rewriter_.AddConst(node.name + "/axis", Tensor::Scalar(own_axis));
        input = rewriter_.Add(NewNode(graph_, node.name + "/expand", op::kExpandDims, {input, where}));
      }
    }
    if (node.op == op::kConcatV2) {
      node.inputs.back() =
          rewriter_.AddConst(node.name + "/axis", Tensor::Scalar(-1).As(graph_.TypeOf(node.inputs.back())));
    } else if (node.op == op::kPadV2) {
      std::vector<int64_t> amounts = IntsFromTensor(*graph_.ConstantAt(node.inputs[1]));
      amounts.insert(amounts.begin() + 2 * axis, 2, 0);
      node.inputs[1] = rewriter_.AddConst(node.name + "/amounts", Tensor::From({kRank + 1, 2}, amounts));
      node.attrs.Set("Tpaddings", Attr::Type(DType::kInt64));
    }
    return node;
  }

  void Sink(NodeId id, int axis) {
    NodeSet replaced = {id};
    std::optional<Node> wide = Widened(id, axis, replaced);
    if (!wide) return;
    wide->after = rewriter_.ContextOf(replaced, wide->inputs);
    const std::string name = wide->name + "/squeeze";
    Node squeeze = NewNode(graph_, name, op::kSqueeze, {rewriter_.Add(std::move(*wide))});
    squeeze.attrs.Set("squeeze_dims", Attr::Ints({axis}));
    squeeze.facts = graph_[id].facts;
    rewriter_.Edit(id) = std::move(squeeze);
    axes_[id] = axis;
  }

  // Cancels a Squeeze, or goes before a padding, which the convolution can then take in.
  void Expand(NodeId id) {
    const int axis = UnitAxisOf(graph_, graph_[id]);
    const Edge input = graph_[id].inputs[0];
    if ((axis != 1 && axis != 2) || RankOf(input) != kRank) return;
    NodeSet replaced = {input.node};
    if (AxisAt(input) == axis) return rewriter_.Forward(id, graph_[input.node].inputs[0], replaced);
    if (graph_[input.node].op != op::kPadV2) return;
    if (std::optional<Node> pad = Widened(input.node, axis, replaced)) rewriter_.Replace(id, std::move(*pad), replaced);
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<int> axes_;  // For each Squeeze that is to sink, the axis that it drops.
};

}  // namespace

void SinkSqueezes(Rewriter& rewriter) { SqueezeSinker(rewriter).Run(); }

}  // namespace tfmini

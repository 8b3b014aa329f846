#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/polynomial.h"
#include "core/shapes.h"
#include "registry/ops/ids.h"
#include "registry/ops/layer_norm_spec.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// One thread, or one block of a GPU, takes a whole row. Separate reductions share out longer ones.
constexpr double kLongestRow = 32768;

// Matches outwards from the root of a variance.
class Normalization {
 public:
  Normalization(Rewriter& rewriter, NodeId root) : rewriter_(rewriter), graph_(rewriter.graph()), root_{root, 0} {}

  bool Fuse() {
    if (!MatchMoments()) return false;
    const NodeSet results = ArithmeticAfter(rewriter_, root_.node);
    return std::any_of(results.rbegin(), results.rend(), [this](NodeId result) { return FuseUpTo(result); });
  }

 private:
  const Node& At(Edge edge) const { return graph_[edge.node]; }
  static bool IsMean(const Node& node) { return node.op == op::kMean && node.attrs.Bool("keep_dims"); }

  // How many of x's last axes a Mean covers; 0 if it covers any other.
  int LastAxes(const Node& mean) {
    Shape axes = IntsAt(graph_, mean.inputs[1]).value_or(Shape());
    const PartialShape shape = ShapeAt(graph_, x_);
    for (int64_t& axis : axes) axis -= axis >= 0 && shape ? shape->rank() : 0;
    for (int back = 1; back <= axes.rank(); ++back) {
      if (std::ranges::count(axes, -back) != 1) return 0;
    }
    return axes.rank();
  }

  bool MatchEpsilon(Edge& value) {
    const Node& sum = At(value);
    if (sum.op != op::kAddV2) return true;
    const int side = ScalarAt(graph_, sum.inputs[0]) ? 0 : 1;
    const std::optional<float> epsilon = ScalarAt(graph_, sum.inputs[side]);
    if (!epsilon) return false;
    spec_.epsilon = *epsilon;
    nodes_.insert(value.node);
    value = sum.inputs[1 - side];
    return true;
  }

  bool MatchDeviation(Edge difference) {
    const Node& node = At(difference);
    if (node.op != op::kSub && node.op != op::kSquaredDifference) return false;
    for (const int side : {0, 1}) {
      const Edge mean = node.inputs[side];
      if (!IsMean(At(mean)) || At(mean).inputs[0] != node.inputs[1 - side]) continue;
      x_ = node.inputs[1 - side];
      mean_ = mean;
      nodes_.insert({difference.node, mean.node});
      return true;
    }
    return false;
  }

  bool MatchSquare(Edge square) {
    const Node& node = At(square);
    if (node.op == op::kSquaredDifference) return MatchDeviation(square);
    if (node.op != op::kSquare && !(node.op == op::kMul && node.inputs[0] == node.inputs[1]) &&
        !(node.op == op::kPow && ScalarAt(graph_, node.inputs[1]) == 2)) {
      return false;
    }
    nodes_.insert(square.node);
    if (At(node.inputs[0]).op != op::kSub || !MatchDeviation(node.inputs[0])) x_ = node.inputs[0];
    return true;
  }

  bool MatchMoments() {
    Edge variance = At(root_).inputs[0];
    if (!MatchEpsilon(variance) || !IsMean(At(variance)) || !MatchSquare(At(variance).inputs[0])) return false;
    nodes_.insert({root_.node, variance.node});
    spec_.centered = mean_.has_value();
    spec_.axes = LastAxes(At(variance));
    if (spec_.axes == 0 || (mean_ && LastAxes(At(*mean_)) != spec_.axes)) return false;
    const Shape shape = ShapeAt(graph_, x_).value_or(Shape());
    double length = 1;
    for (int axis = std::max(shape.rank() - spec_.axes, 0); axis < shape.rank(); ++axis) {
      length *= static_cast<double>(std::max<int64_t>(shape[axis], 1));
    }
    return length <= kLongestRow;
  }

  // Whether the kernels would take these operands, if what is not known of x agrees with the one of higher rank.
  bool AreRowShaped(const LayerNormSpec& spec, Edge gain, Edge offset) {
    const Shape gain_shape = spec.has_gain ? graph_.ConstantAt(gain)->shape() : Shape();
    const Shape offset_shape = spec.has_offset ? graph_.ConstantAt(offset)->shape() : Shape();
    const Shape& row = gain_shape.rank() > offset_shape.rank() ? gain_shape : offset_shape;
    Shape x = ShapeAt(graph_, x_).value_or(FilledShape(std::max(spec.axes, row.rank()), -1));
    for (int back = 1; back <= x.rank(); ++back) {
      if (x.end()[-back] < 0 || back > spec.axes) x.end()[-back] = back <= row.rank() ? row.end()[-back] : 1;
    }
    return spec.Dims(x, gain_shape, offset_shape).has_value();
  }

  bool FuseUpTo(NodeId result) {
    NodeSet nodes = nodes_;
    const std::optional<Polynomial> found = Expand(graph_, {result, 0}, {x_, root_, mean_.value_or(x_)}, nodes);
    if (!found) return false;
    LayerNormSpec spec = spec_;
    Edge gain = x_;
    Edge offset = x_;
    for (const auto& [term, coefficient] : *found) {
      for (const auto& [factor, power] : term) {
        if (factor != x_ && graph_.ConstantAt(factor) != nullptr) (term.size() == 1 ? offset : gain) = factor;
      }
    }
    spec.has_gain = gain != x_;
    spec.has_offset = offset != x_;
    const auto scaled = [&](Edge value) {
      Monomial term{{value, 1}, {root_, At(root_).op == op::kRsqrt ? 1 : -1}};
      if (spec.has_gain) term[gain] = 1;
      return term;
    };
    Polynomial wanted{{scaled(x_), 1}};
    if (mean_) wanted[scaled(*mean_)] = -1;
    if (spec.has_offset) wanted[Monomial{{offset, 1}}] = 1;
    if (*found != wanted || !rewriter_.IsClosed(nodes) || !AreRowShaped(spec, gain, offset)) return false;
    rewriter_.Fuse(nodes, {.op = OpOf(op::kLayerNorm),
                           .inputs = {x_, gain, offset},
                           .params = std::make_shared<const LayerNormSpec>(spec)});
    return true;
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  Edge root_;
  Edge x_;
  std::optional<Edge> mean_;
  NodeSet nodes_;
  LayerNormSpec spec_;
};

}  // namespace

void FuseLayerNorms(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = graph[id];
    if ((node.op == op::kRsqrt || node.op == op::kSqrt) && GivesFloat32(node)) Normalization(rewriter, id).Fuse();
  }
}

}  // namespace tfmini

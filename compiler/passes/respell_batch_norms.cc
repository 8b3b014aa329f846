// Keras 2 normalises a layer by reshaping it to [1, rows, length, 1], and running a channels-first batch norm in
// training mode on that. Adaptation has put that between two transposes.
#include <algorithm>
#include <numeric>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

// The ops on the way from the result back to the input, each the first input of the one before.
constexpr OpId kWay[] = {op::kReshape, op::kTranspose, op::kFusedBatchNormV3, op::kTranspose, op::kReshape};
enum Stop { kRestore, kToChannelsFirst, kNorm, kToChannelsLast, kFlatten };

bool IsFilledVector(const Graph& graph, Edge edge, Dim length, float value) {
  if (!HasDims(graph, edge, {length})) return false;
  if (const Tensor* constant = graph.ConstantAt(edge))
    return std::ranges::count(constant->ToVector<float>(), value) == constant->size();
  const Node& fill = graph[edge.node];
  return fill.op == op::kFill && ScalarAt(graph, fill.inputs[1]) == value;
}

// How many of the input's last axes the nodes normalise, or 0 if they do something else.
int NormalizedAxes(const Graph& graph, const std::vector<NodeId>& way) {
  const Node& norm = graph[way[kNorm]];
  if (!norm.attrs.Bool("is_training") || norm.attrs.Float("exponential_avg_factor") != 1 ||
      IntsAt(graph, graph[way[kToChannelsLast]].inputs[1]) != Shape{0, 2, 3, 1} ||
      IntsAt(graph, graph[way[kToChannelsFirst]].inputs[1]) != Shape{0, 3, 1, 2}) {
    return 0;
  }
  const Dims x = graph.FactOf(graph[way[kFlatten]].inputs[0]).shape.value_or(Dims());
  const auto rank = static_cast<int>(x.size());
  if (!HasDims(graph, {way[kRestore], 0}, x)) return 0;
  for (int first = rank - 1; first >= 0; --first) {
    const Dim rows = Product(Part(x, 0, first));
    if (HasDims(graph, {way[kFlatten], 0}, {1, rows, Product(Part(x, first, rank)), 1}) &&
        IsFilledVector(graph, norm.inputs[1], rows, 1) && IsFilledVector(graph, norm.inputs[2], rows, 0)) {
      return rank - first;
    }
  }
  return 0;
}

void Respell(Rewriter& rewriter, const std::vector<NodeId>& way, int axis_count) {
  const Graph& graph = rewriter.graph();
  const Edge x = graph[way[kFlatten]].inputs[0];
  const Node& norm = graph[way[kNorm]];
  const Attr type = Attr::Type(DType::kFloat32);
  const auto add = [&](OpId op, std::vector<Edge> inputs, AttrMap attrs = {}) -> Edge {
    attrs.Set("T", type);
    return rewriter.Add({fmt::format("{}/{}", norm.name, op.name),
                         OpOf(op),
                         std::move(inputs),
                         {},
                         std::move(attrs),
                         {DType::kFloat32}});
  };
  std::vector<int32_t> last(axis_count);
  std::iota(last.begin(), last.end(), -axis_count);
  const Edge axes = rewriter.AddConst(norm.name + "/axes", Tensor::From({axis_count}, last));
  const Edge epsilon = rewriter.AddConst(norm.name + "/epsilon", Tensor::Scalar(norm.attrs.Float("epsilon")));
  const AttrMap reduction = {{"keep_dims", Attr::Bool(true)}, {"Tidx", Attr::Type(DType::kInt32)}};
  const Edge deviation = add(op::kSub, {x, add(op::kMean, {x, axes}, reduction)});
  const Edge variance = add(op::kMean, {add(op::kSquare, {deviation}), axes}, reduction);
  const Edge factor = add(op::kRsqrt, {add(op::kAddV2, {variance, epsilon})});
  NodeSet replaced(way.begin(), way.end());
  for (const int vector : {1, 2}) {
    if (graph[norm.inputs[vector].node].op == op::kFill) replaced.insert(norm.inputs[vector].node);
  }
  rewriter.Replace(way[kRestore], {graph[way[kRestore]].name, OpOf(op::kMul), {deviation, factor}, {}, {{"T", type}}},
                   replaced);
}

}  // namespace

void RespellBatchNormsOfRows(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    std::vector<NodeId> way;
    for (Edge at{id, 0}; way.size() < std::size(kWay); at = graph[at.node].inputs[0]) {
      if (at.port != 0 || graph[at.node].op != kWay[way.size()] || !GivesFloat32(graph[at.node])) break;
      way.push_back(at.node);
    }
    if (way.size() != std::size(kWay) || !rewriter.IsClosed({way.begin(), way.end()})) continue;
    if (const int axes = NormalizedAxes(graph, way); axes > 0) Respell(rewriter, way, axes);
  }
}

}  // namespace tfmini

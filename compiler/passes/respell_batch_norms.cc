// Keras 2 normalises a layer by reshaping it to [1, rows, length, 1], and running a channels-first batch norm in
// training mode on that. Adaptation has put that between two transposes.
#include <algorithm>
#include <numeric>

#include "compiler/passes/passes.h"
#include "compiler/passes/shape_terms.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

using Terms = std::vector<ShapeTerm>;

// The ops on the way from the result back to the input, each the first input of the one before.
constexpr std::string_view kWay[] = {"Reshape", "Transpose", "FusedBatchNormV3", "Transpose", "Reshape"};
enum Stop { kRestore, kToChannelsFirst, kNorm, kToChannelsLast, kFlatten };

bool IsFilledVector(const Graph& graph, ShapeTerms& terms, Edge edge, ShapeTerm length, float value) {
  if (const Tensor* constant = graph.ConstantAt(edge)) {
    return length.axes == 0 && constant->shape() == Shape{length.factor} &&
           std::ranges::count(constant->ToVector<float>(), value) == constant->size();
  }
  const Node& fill = graph[edge.node];
  return fill.op == "Fill" && terms.At(fill.inputs[0]) == Terms{length} && ScalarAt(graph, fill.inputs[1]) == value;
}

// How many of the input's last axes the nodes normalise, or 0 if they do something else.
int NormalizedAxes(const Graph& graph, const std::vector<NodeId>& way, int rank, ShapeTerms& terms) {
  const Node& norm = graph[way[kNorm]];
  if (!norm.attrs.Bool("is_training") || norm.attrs.Float("exponential_avg_factor") != 1 ||
      IntsAt(graph, graph[way[kToChannelsLast]].inputs[1]) != Shape{0, 2, 3, 1} ||
      IntsAt(graph, graph[way[kToChannelsFirst]].inputs[1]) != Shape{0, 3, 1, 2}) {
    return 0;
  }
  if (terms.At(graph[way[kRestore]].inputs[1]) != terms.Leading(rank)) return 0;
  const std::optional<Terms> flat = terms.At(graph[way[kFlatten]].inputs[1]);
  for (int first = rank - 1; first >= 0; --first) {
    const ShapeTerm rows = terms.Product(0, first);
    if (flat == Terms{{}, rows, terms.Product(first, rank), {}} &&
        IsFilledVector(graph, terms, norm.inputs[1], rows, 1) &&
        IsFilledVector(graph, terms, norm.inputs[2], rows, 0)) {
      return rank - first;
    }
  }
  return 0;
}

void Respell(Graph& graph, const std::vector<NodeId>& way, int axis_count, std::vector<Edge> after) {
  const Edge x = graph[way[kFlatten]].inputs[0];
  const Node& norm = graph[way[kNorm]];
  const Attr type = Attr::Type(DType::kFloat32);
  const auto add = [&](const char* op, std::vector<Edge> inputs, AttrMap attrs = {}) -> Edge {
    attrs.Set("T", type);
    return {graph.Add({norm.name + "/" + op, op, std::move(inputs), {}, std::move(attrs), {DType::kFloat32}}), 0};
  };
  std::vector<int32_t> last(axis_count);
  std::iota(last.begin(), last.end(), -axis_count);
  const Edge axes = graph.AddConst(norm.name + "/axes", Tensor::From({axis_count}, last));
  const Edge epsilon = graph.AddConst(norm.name + "/epsilon", Tensor::Scalar(norm.attrs.Float("epsilon")));
  const AttrMap reduction = {{"keep_dims", Attr::Bool(true)}, {"Tidx", Attr::Type(DType::kInt32)}};
  const Edge deviation = add("Sub", {x, add("Mean", {x, axes}, reduction)});
  const Edge variance = add("Mean", {add("Square", {deviation}), axes}, reduction);
  const Edge factor = add("Rsqrt", {add("AddV2", {variance, epsilon})});
  Node result{graph[way[kRestore]].name, "Mul",         {deviation, factor},
              std::move(after),          {{"T", type}}, {DType::kFloat32}};
  const auto keep_context = [&](const Node& node) {
    result.after.insert(result.after.end(), node.after.begin(), node.after.end());
    for (const Edge input : node.inputs) {
      if (graph.ConstantAt(input) != nullptr) KeepContextOf(graph, input, result.after);
    }
  };
  for (const NodeId id : way) {
    keep_context(graph[id]);
    if (id != way[kRestore]) result.absorbed.push_back(graph[id].name);
  }
  for (const int vector : {1, 2}) keep_context(graph[norm.inputs[vector].node]);
  for (const int unread : {3, 4}) KeepContextOf(graph, norm.inputs[unread], result.after);
  graph[way[kRestore]] = std::move(result);
}

}  // namespace

void RespellBatchNormsOfRows(Graph& graph) {
  GraphIndex index(graph);
  const NodeId count = graph.size();
  for (NodeId id = 0; id < count; ++id) {
    std::vector<NodeId> way;
    for (Edge at{id, 0}; way.size() < std::size(kWay); at = graph[at.node].inputs[0]) {
      if (at.port != 0 || graph[at.node].op != kWay[way.size()] || !GivesFloat32(graph[at.node])) break;
      way.push_back(at.node);
    }
    if (way.size() != std::size(kWay) || !index.IsClosed({way.begin(), way.end()})) continue;
    const Edge x = graph[way[kFlatten]].inputs[0];
    const Shape shape = index.ShapeOf(x).value_or(Shape());
    ShapeTerms terms(graph, x, shape);
    if (const int axes = NormalizedAxes(graph, way, shape.rank(), terms); axes > 0)
      Respell(graph, way, axes, terms.context());
  }
  if (graph.size() != count) graph.Prune();
}

}  // namespace tfmini

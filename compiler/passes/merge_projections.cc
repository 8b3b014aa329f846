#include <algorithm>
#include <cstring>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/weights.h"
#include "core/mapped.h"
#include "core/tensors.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini {
namespace {

bool IsProjection(const Graph& graph, GraphIndex& index, NodeId id) {
  constexpr int kLongestWay = 4;
  const Node& node = graph[id];
  if (BaseOp(node.op) != "MatMul" || !LayoutOfWeights(graph, node) || node.attrs.Bool("transpose_b")) return false;
  const Epilogue epilogue = Epilogue::Of(node.attrs);
  if (epilogue.residual >= 0 || !epilogue.activation.empty()) return false;
  for (int step = 0; step < kLongestWay && (id = index.SoleReader(id)) >= 0; ++step) {
    const std::string& op = graph[id].op;
    if (op == "Einsum" || op.starts_with("BatchMatMul")) return true;
    if (op != "Reshape" && op != "Transpose" && op != "Mul" && op != "RealDiv") break;
  }
  return false;
}

const Tensor& WeightsOf(const Graph& graph, NodeId id) { return *graph.ConstantAt(graph[id].inputs[1]); }

bool AreAlike(const Graph& graph, NodeId a, NodeId b) {
  const AttrMap& first = graph[a].attrs;
  const AttrMap& second = graph[b].attrs;
  return WeightsOf(graph, a).shape() == WeightsOf(graph, b).shape() &&
         first.Bool("transpose_a") == second.Bool("transpose_a") && first.Has(kAnyRankAttr) == second.Has(kAnyRankAttr);
}

Tensor JoinedWeights(const Graph& graph, const std::vector<NodeId>& group) {
  const Shape& shape = WeightsOf(graph, group[0]).shape();
  Tensor joined = AllocateTensor(DType::kFloat32, {shape[0], shape[1] * std::ssize(group)});
  for (int64_t i = 0; i < std::ssize(group); ++i) {
    const Tensor& weights = WeightsOf(graph, group[i]);
    const auto* from = static_cast<const char*>(weights.raw_data());
    const size_t row_bytes = shape[1] * sizeof(float);
    for (int64_t row = 0; row < shape[0]; ++row) {
      std::memcpy(joined.data<float>() + row * joined.dim(1) + i * shape[1], from + row * row_bytes, row_bytes);
    }
    ReleasePages(weights);
  }
  return joined;
}

// The control inputs of all the nodes, and of their constants, if they agree. Otherwise one may run without another.
std::optional<std::vector<Edge>> CommonContext(const Graph& graph, const std::vector<NodeId>& group) {
  std::optional<std::set<Edge>> common;
  for (const NodeId id : group) {
    std::vector<Edge> after = graph[id].after;
    for (size_t i = 1; i < graph[id].inputs.size(); ++i) KeepContextOf(graph, graph[id].inputs[i], after);
    std::set<Edge> own(after.begin(), after.end());
    if (common && own != *common) return std::nullopt;
    common = std::move(own);
  }
  return std::vector(common->begin(), common->end());
}

bool Merge(Graph& graph, const std::vector<NodeId>& group) {
  const std::optional<std::vector<Edge>> after = CommonContext(graph, group);
  if (!after) return false;
  const int64_t columns = WeightsOf(graph, group[0]).dim(1);
  Node merged = graph[group[0]];
  Epilogue joined{.bias = 2};
  std::vector<float> bias;
  for (const NodeId id : group) {
    const Node& node = graph[id];
    Epilogue epilogue = Epilogue::Of(node.attrs);
    epilogue.scale.resize(columns, 1);
    joined.scale.insert(joined.scale.end(), epilogue.scale.begin(), epilogue.scale.end());
    const std::vector<float> own = epilogue.bias >= 0 ? graph.ConstantAt(node.inputs[epilogue.bias])->ToVector<float>()
                                                      : std::vector<float>(columns);
    bias.insert(bias.end(), own.begin(), own.end());
    if (id == group[0]) continue;
    merged.absorbed.push_back(node.name);
    merged.absorbed.insert(merged.absorbed.end(), node.absorbed.begin(), node.absorbed.end());
  }
  if (std::ranges::count(joined.scale, 1) == std::ssize(joined.scale)) joined.scale.clear();
  merged.op = FusedOp("MatMul");
  merged.after = *after;
  merged.inputs = {merged.inputs[0], graph.AddConst(merged.name + "/weights", JoinedWeights(graph, group)),
                   graph.AddConst(merged.name + "/bias", Tensor::From({std::ssize(bias)}, bias))};
  joined.WriteTo(merged.attrs);
  Node split{.name = merged.name + "/split", .op = "Split", .types = std::vector(group.size(), DType::kFloat32)};
  split.attrs = {{"T", Attr::Type(DType::kFloat32)}, {"num_split", Attr::Int(std::ssize(group))}};
  split.inputs = {graph.AddConst(split.name + "/axis", Tensor::Scalar(-1)), {graph.Add(std::move(merged)), 0}};
  const NodeId pieces = graph.Add(std::move(split));
  for (int32_t i = 0; i < std::ssize(group); ++i) graph.Redirect({group[i], 0}, {pieces, i});
  return true;
}

}  // namespace

void MergeProjections(Graph& graph) {
  constexpr size_t kMostMerged = 3;
  GraphIndex index(graph);
  std::map<Edge, std::vector<NodeId>> by_input;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (IsProjection(graph, index, id)) by_input[graph[id].inputs[0]].push_back(id);
  }
  bool changed = false;
  for (const auto& [input, group] : by_input) {
    const auto is_alike = [&graph, first = group[0]](NodeId id) { return AreAlike(graph, first, id); };
    if (group.size() > 1 && group.size() <= kMostMerged && std::ranges::all_of(group, is_alike))
      changed |= Merge(graph, group);
  }
  if (changed) graph.Prune();
}

}  // namespace tfmini

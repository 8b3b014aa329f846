#include <algorithm>
#include <cstring>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/weights.h"
#include "core/mapped.h"
#include "core/tensors.h"
#include "core/weight_store.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini {
namespace {

bool IsProjection(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  constexpr int kLongestWay = 4;
  const Node& node = graph[id];
  if (node.op != op::kMatMul || !LayoutOfWeights(graph, node) || node.attrs.Bool("transpose_b")) return false;
  const Epilogue epilogue = EpilogueOf(node);
  if (epilogue.residual >= 0 || epilogue.kind() != Activation::kNone) return false;
  for (int step = 0; step < kLongestWay && (id = rewriter.SoleReader(id)) >= 0; ++step) {
    const Op& next = graph[id].op;
    if (next->Has(kBatchedProduct)) return true;
    if (!next.IsAnyOf({op::kReshape, op::kTranspose, op::kMul, op::kRealDiv})) break;
  }
  return false;
}

const Tensor& WeightsOf(const Graph& graph, NodeId id) { return *graph.ConstantAt(graph[id].inputs[1]); }

bool AreAlike(const Graph& graph, NodeId a, NodeId b) {
  const AttrMap& first = graph[a].attrs;
  const AttrMap& second = graph[b].attrs;
  return WeightsOf(graph, a).shape() == WeightsOf(graph, b).shape() &&
         first.Bool("transpose_a") == second.Bool("transpose_a") && IsAnyRank(graph[a]) == IsAnyRank(graph[b]);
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

void Merge(Rewriter& rewriter, const std::vector<NodeId>& group, WeightStore& store) {
  const Graph& graph = rewriter.graph();
  // With other control inputs, one may run without another.
  const auto context_of = [&](NodeId id) { return rewriter.ContextOf({id}, {graph[id].inputs[0]}); };
  const std::vector<Edge> after = context_of(group[0]);
  if (!std::ranges::all_of(group, [&](NodeId id) { return context_of(id) == after; })) return;
  const int64_t columns = WeightsOf(graph, group[0]).dim(1);
  Node merged = graph[group[0]];
  Epilogue joined{.bias = 2};
  std::vector<float> bias;
  for (const NodeId id : group) {
    const Node& node = graph[id];
    Epilogue epilogue = EpilogueOf(node);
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
  merged.after = after;
  merged.inputs = {merged.inputs[0],
                   rewriter.AddConst(merged.name + "/weights", store.Intern(JoinedWeights(graph, group))),
                   rewriter.AddConst(merged.name + "/bias", Tensor::From({std::ssize(bias)}, bias))};
  SetEpilogue(merged, std::move(joined));
  Node split{
      .name = merged.name + "/split", .op = OpOf(op::kSplit), .types = std::vector(group.size(), DType::kFloat32)};
  split.attrs = {{"T", Attr::Type(DType::kFloat32)}, {"num_split", Attr::Int(std::ssize(group))}};
  split.inputs = {rewriter.AddConst(split.name + "/axis", Tensor::Scalar(-1)), rewriter.Add(std::move(merged))};
  const NodeId pieces = rewriter.Add(std::move(split)).node;
  for (int32_t i = 0; i < std::ssize(group); ++i) rewriter.Redirect({group[i], 0}, {pieces, i});
}

}  // namespace

void MergeProjections(Rewriter& rewriter, WeightStore& store) {
  const Graph& graph = rewriter.graph();
  constexpr size_t kMostMerged = 3;
  std::map<Edge, std::vector<NodeId>> by_input;
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (IsProjection(rewriter, id)) by_input[graph[id].inputs[0]].push_back(id);
  }
  for (const auto& [input, group] : by_input) {
    const auto is_alike = [&graph, first = group[0]](NodeId id) { return AreAlike(graph, first, id); };
    if (group.size() > 1 && group.size() <= kMostMerged && std::ranges::all_of(group, is_alike))
      Merge(rewriter, group, store);
  }
}

}  // namespace tfmini

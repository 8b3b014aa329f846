#include "compiler/passes/weights.h"

#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/mapped.h"
#include "core/shared_cache.h"
#include "core/tensors.h"
#include "registry/dispatch/kernel_table.h"
#include "registry/ops/epilogue.h"

namespace tfmini {
namespace {

// Smaller tables are cheap to copy, and aligned ones are gathered by a quicker kernel.
constexpr size_t kSmallestMappedTable = size_t{1} << 20;

// The input that the node could read from a mapped file, or -1.
int MappableInput(const Graph& graph, const Node& node) {
  if (node.op == "GatherV2") {
    const Tensor* table = graph.ConstantAt(node.inputs[0]);
    return table != nullptr && table->byte_size() >= kSmallestMappedTable ? 0 : -1;
  }
  const std::string_view op = BaseOp(node.op);
  return (op == "Conv2D" || op == "MatMul") && LayoutOfWeights(graph, node) ? 1 : -1;
}

// `raw_input` gives the input that a node takes as it is, or -1.
void AlignAllBut(Graph& graph, SharedCache& cache, FunctionRef<int(const Node&)> raw_input) {
  std::vector<bool> read(graph.size());
  for (const Edge fetch : graph.fetches) read[fetch.node] = true;
  // A node that forwards its input comes before all of its readers.
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    Node& node = graph[id];
    const int raw = !ForwardsInput(node) ? raw_input(node) : read[id] ? -1 : 0;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (i != raw) read[node.inputs[i].node] = true;
    }
    if (!read[id] || !IsMapped(node.value)) continue;
    const auto copy = cache.Get<Tensor>(node.value, "aligned", [&node] { return Aligned(node.value); });
    node.value = AdoptMemory(copy->dtype(), copy->shape(), copy->raw_data(), copy);
  }
}

Tensor Scaled(const Tensor& weights, const WeightLayout& layout, const std::vector<float>& scale) {
  Tensor scaled = IsMapped(weights) ? Aligned(weights) : weights.Clone();
  std::vector<float> row;
  for (const float factor : scale) row.insert(row.end(), layout.inner, factor);
  float* values = scaled.data<float>();
  for (int64_t start = 0; start < scaled.size(); start += std::ssize(row)) {
    for (size_t i = 0; i < row.size(); ++i) values[start + i] *= row[i];
  }
  return scaled;
}

void ApplyScale(Graph& graph, Node& node) {
  Epilogue epilogue = Epilogue::Of(node.attrs);
  const std::optional<WeightLayout> layout = epilogue.scale.empty() ? std::nullopt : LayoutOfWeights(graph, node);
  if (!layout) return;
  const Edge weights = node.inputs[1];
  KeepContextOf(graph, weights, node.after);
  node.inputs[1] = graph.AddConst(node.name + "/weights", Scaled(*graph.ConstantAt(weights), *layout, epilogue.scale));
  epilogue.scale.clear();
  epilogue.WriteTo(node.attrs);
}

}  // namespace

std::optional<WeightLayout> LayoutOfWeights(const Graph& graph, const Node& node) {
  const std::string_view op = BaseOp(node.op);
  if (std::ranges::find(kEpilogueBases, op) == std::end(kEpilogueBases) || node.types[0] != DType::kFloat32) {
    return std::nullopt;
  }
  const Tensor* weights = graph.ConstantAt(node.inputs[1]);
  const int rank = op == "MatMul" ? 2 : op == "Conv3D" ? 5 : 4;
  if (weights == nullptr || weights->rank() != rank || weights->size() == 0) return std::nullopt;
  if (op == "DepthwiseConv2dNative") return WeightLayout{weights->dim(2) * weights->dim(3), 1, rank};
  const bool transposed = op == "Conv2DBackpropInput" || (op == "MatMul" && node.attrs.Bool("transpose_b"));
  return transposed ? WeightLayout{weights->dim(rank - 2), weights->dim(rank - 1), rank}
                    : WeightLayout{weights->dim(rank - 1), 1, rank};
}

void AlignConstants(Graph& graph, SharedCache& cache) {
  AlignAllBut(graph, cache, [&graph](const Node& node) { return MappableInput(graph, node); });
}

void SettleWeights(Graph& graph, const KernelTable& kernels, bool tuned, SharedCache& cache) {
  const auto raw_input = [&](const Node& node) {
    const int input = node.on_device ? -1 : MappableInput(graph, node);
    const auto is_tuned = [](const KernelTable::Entry& entry) { return entry.traits.backend == Backend::kTuned; };
    return input != 1 || (tuned && std::ranges::any_of(kernels.Find(node.op), is_tuned)) ? input : -1;
  };
  const NodeId count = graph.size();
  for (NodeId id = 0; id < count; ++id) {
    if (raw_input(graph[id]) < 0) ApplyScale(graph, graph[id]);
  }
  if (graph.size() != count) graph.Prune();
  AlignAllBut(graph, cache, raw_input);
}

}  // namespace tfmini

#include "compiler/passes/weights.h"

#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/mapped.h"
#include "core/tensors.h"
#include "core/weight_store.h"
#include "registry/dispatch/kernel_table.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// Smaller tables are cheap to copy, and aligned ones are gathered by a quicker kernel.
constexpr size_t kSmallestMappedTable = size_t{1} << 20;

// The input that the node could read from a mapped file, or -1.
int MappableInput(const Graph& graph, const Node& node) {
  if (node.op == op::kGatherV2) {
    const Tensor* table = graph.ConstantAt(node.inputs[0]);
    return table != nullptr && table->byte_size() >= kSmallestMappedTable ? 0 : -1;
  }
  if (node.op == op::kPrologue) return 1;
  return node.op.IsAnyOf({op::kConv2D, op::kConv3D, op::kMatMul}) && LayoutOfWeights(graph, node) ? 1 : -1;
}

// `raw_input` gives the input that a node takes as it is, or -1.
void AlignAllBut(Rewriter& rewriter, WeightStore& store, FunctionRef<int(const Node&)> raw_input) {
  const Graph& graph = rewriter.graph();
  std::vector<bool> read(graph.size());
  for (const Edge fetch : graph.fetches) read[fetch.node] = true;
  // A node that forwards its input comes before all of its readers.
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const int raw = !ForwardsInput(node) ? raw_input(node) : read[id] ? -1 : 0;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (i != raw) read[node.inputs[i].node] = true;
    }
    if (!read[id] || !IsMapped(node.value)) continue;
    rewriter.Edit(id).value = store.Derive(node.value, "aligned", [&node] { return Aligned(node.value); });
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

void ApplyScale(Rewriter& rewriter, NodeId id, WeightStore& store) {
  Epilogue epilogue = EpilogueOf(rewriter[id]);
  const std::optional<WeightLayout> layout =
      epilogue.scale.empty() ? std::nullopt : LayoutOfWeights(rewriter.graph(), rewriter[id]);
  if (!layout) return;
  Node node = rewriter[id];
  const Tensor& weights = *rewriter.graph().ConstantAt(node.inputs[1]);
  const std::vector<float> scale = std::exchange(epilogue.scale, {});
  const std::string_view factors(reinterpret_cast<const char*>(scale.data()), scale.size() * sizeof(float));
  const auto scaled = [&] { return Scaled(weights, *layout, scale); };
  node.inputs[1] = rewriter.AddConst(
      node.name + "/weights", store.Derive(weights, fmt::format("scaled {} {}", layout->inner, factors), scaled));
  SetEpilogue(node, std::move(epilogue));
  rewriter.Replace(id, std::move(node));
}

}  // namespace

std::optional<WeightLayout> LayoutOfWeights(const Graph& graph, const Node& node) {
  if (!node.op->Has(kTakesEpilogue) || node.types[0] != DType::kFloat32) return std::nullopt;
  const Tensor* weights = graph.ConstantAt(node.inputs[1]);
  const int rank = node.op->spatial_rank + 2;
  if (weights == nullptr || weights->rank() != rank || weights->size() == 0) return std::nullopt;
  if (node.op->Has(kDepthwise)) return WeightLayout{weights->dim(2) * weights->dim(3), 1, rank};
  const bool transposed = node.op->Has(kTransposed) || (node.op == op::kMatMul && node.attrs.Bool("transpose_b"));
  return transposed ? WeightLayout{weights->dim(rank - 2), weights->dim(rank - 1), rank}
                    : WeightLayout{weights->dim(rank - 1), 1, rank};
}

void AlignConstants(Rewriter& rewriter, WeightStore& store) {
  const Graph& graph = rewriter.graph();
  AlignAllBut(rewriter, store, [&graph](const Node& node) { return MappableInput(graph, node); });
}

void SettleWeights(Rewriter& rewriter, const KernelTable& kernels, bool tuned, WeightStore& store) {
  const Graph& graph = rewriter.graph();
  const auto raw_input = [&](const Node& node) {
    const int input = node.on_device ? -1 : MappableInput(graph, node);
    const auto is_tuned = [](const KernelTable::Entry& entry) { return entry.traits.backend == Backend::kTuned; };
    return input != 1 || (tuned && std::ranges::any_of(kernels.Find(node.op), is_tuned)) ? input : -1;
  };
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (raw_input(graph[id]) < 0) ApplyScale(rewriter, id, store);
  }
  rewriter.Commit();
  AlignAllBut(rewriter, store, raw_input);
}

}  // namespace tfmini

#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// The amounts, before and after each of four axes, of a PadV2 that adds zeros around height and width. Else nothing.
std::vector<int64_t> SpatialZeroPadding(const Graph& graph, const Node& pad) {
  if (pad.op != op::kPadV2 || pad.types[0] != DType::kFloat32) return {};
  const Tensor* amounts = graph.ConstantAt(pad.inputs[1]);
  const Tensor* value = graph.ConstantAt(pad.inputs[2]);
  if (amounts == nullptr || value == nullptr || amounts->shape() != Shape{4, 2}) return {};
  if (value->rank() != 0 || *value->data<float>() != 0) return {};
  std::vector<int64_t> padding = IntsFromTensor(*amounts);
  const bool sane = std::ranges::all_of(padding, [](int64_t amount) { return amount >= 0 && amount < 1024; });
  if (!sane || padding[0] + padding[1] + padding[6] + padding[7] != 0) return {};
  return padding;
}

}  // namespace

void FusePadding(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = graph[id];
    if (!node.op.IsAnyOf({op::kConv2D, op::kDepthwiseConv2dNative}) || node.attrs.String("padding") != "VALID")
      continue;
    const Node& pad = graph[node.inputs[0].node];
    std::vector<int64_t> padding = SpatialZeroPadding(graph, pad);
    if (padding.empty() || !node.attrs.Ints("explicit_paddings").empty()) continue;
    Node conv = node;
    conv.attrs.Set("padding", Attr::String("EXPLICIT"));
    conv.attrs.Set("explicit_paddings", Attr::Ints(std::move(padding)));
    conv.inputs[0] = pad.inputs[0];
    rewriter.Replace(id, std::move(conv), {node.inputs[0].node});
  }
}

}  // namespace tfmini

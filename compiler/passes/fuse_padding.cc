#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// The amounts, before and after each axis, of a PadV2 that adds zeros around the spatial axes. Else nothing.
std::vector<int64_t> SpatialZeroPadding(const Graph& graph, const Node& pad, int rank) {
  if (pad.op != op::kPadV2 || pad.types[0] != DType::kFloat32) return {};
  const Tensor* amounts = graph.ConstantAt(pad.inputs[1]);
  const Tensor* value = graph.ConstantAt(pad.inputs[2]);
  if (amounts == nullptr || value == nullptr || amounts->shape() != Shape{rank, 2}) return {};
  if (value->rank() != 0 || *value->data<float>() != 0) return {};
  std::vector<int64_t> padding = IntsFromTensor(*amounts);
  const bool sane = std::ranges::all_of(padding, [](int64_t amount) { return amount >= 0 && amount <= INT16_MAX; });
  if (!sane || padding[0] + padding[1] + padding[2 * rank - 2] + padding[2 * rank - 1] != 0) return {};
  return padding;
}

// Adds the convolution's own. Returns false if that depends on the input, or is invalid.
bool AddOwnPadding(const Node& conv, std::vector<int64_t>& padding) {
  std::vector<int64_t> own =
      conv.attrs.Has("explicit_paddings") ? conv.attrs.Ints("explicit_paddings") : std::vector<int64_t>();
  if (conv.attrs.String("padding") == "VALID") return own.empty();
  if (conv.attrs.String("padding") != "EXPLICIT" || own.size() != padding.size()) return false;
  if (std::ranges::any_of(own, [](int64_t amount) { return amount < 0 || amount > INT16_MAX; })) return false;
  std::ranges::transform(own, padding, padding.begin(), std::plus());
  return true;
}

}  // namespace

void FusePadding(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = graph[id];
    if (!node.op.IsAnyOf({op::kConv2D, op::kConv3D, op::kDepthwiseConv2dNative})) continue;
    const Node& pad = graph[node.inputs[0].node];
    std::vector<int64_t> padding = SpatialZeroPadding(graph, pad, node.op->spatial_rank + 2);
    if (padding.empty() || !AddOwnPadding(node, padding)) continue;
    Node conv = node;
    conv.attrs.Set("padding", Attr::String("EXPLICIT"));
    conv.attrs.Set("explicit_paddings", Attr::Ints(std::move(padding)));
    conv.inputs[0] = pad.inputs[0];
    rewriter.Replace(id, std::move(conv), {node.inputs[0].node});
  }
}

}  // namespace tfmini

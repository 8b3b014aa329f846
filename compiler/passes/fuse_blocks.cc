#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/weights.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/separable_block.h"

namespace tfmini {
namespace {

// Null unless the node is that op, on the host, with constant float32 weights.
const Tensor* FilterOf(const Graph& graph, const Node& node, std::string_view op) {
  const bool fits = BaseOp(node.op) == op && !node.on_device && LayoutOfWeights(graph, node).has_value();
  return fits ? graph.ConstantAt(node.inputs[1]) : nullptr;
}

// `axis` is 2 for the channels that it takes, and 3 for those that it gives.
bool IsPointwise(const Graph& graph, const Node& node, int axis, int64_t channels) {
  const Tensor* filter = FilterOf(graph, node, "Conv2D");
  if (filter == nullptr || filter->dim(0) != 1 || filter->dim(1) != 1 || filter->dim(axis) != channels) return false;
  return node.attrs.String("padding") != "EXPLICIT" && node.attrs.Ints("strides") == std::vector<int64_t>(4, 1);
}

bool HasResidual(const Node& node) { return Epilogue::Of(node.attrs).residual >= 0; }

Node Joined(const Graph& graph, const std::vector<NodeId>& stages) {
  const Node& first = graph[stages[0]];
  Node block{.name = first.name, .op = kSeparableBlockOp, .inputs = {first.inputs[0]}, .types = first.types};
  Attr list;
  list.kind = Attr::Kind::kFunction;
  for (const NodeId id : stages) {
    const Node& stage = graph[id];
    list.functions.push_back({stage.op, std::make_shared<const AttrMap>(stage.attrs)});
    block.inputs.insert(block.inputs.end(), stage.inputs.begin() + 1, stage.inputs.end());
    block.after.insert(block.after.end(), stage.after.begin(), stage.after.end());
    if (id != stages[0]) block.absorbed.push_back(stage.name);
    block.absorbed.insert(block.absorbed.end(), stage.absorbed.begin(), stage.absorbed.end());
  }
  block.attrs.Set("stages", std::move(list));
  return block;
}

}  // namespace

void FuseBlocks(Graph& graph) {
  GraphIndex index(graph);
  bool changed = false;
  // In order, so that a pointwise convolution between two depthwise ones goes to the first, and needs no rows twice.
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const Tensor* filter = FilterOf(graph, node, "DepthwiseConv2dNative");
    if (filter == nullptr || filter->dim(3) != 1 || HasResidual(node)) continue;
    std::vector<NodeId> stages = {id};
    const NodeId before = node.inputs[0].node;
    if (index.SoleReader(before) == id && IsPointwise(graph, graph[before], 3, filter->dim(2)) &&
        !HasResidual(graph[before])) {
      stages.insert(stages.begin(), before);
    }
    const NodeId after = index.SoleReader(id);
    if (after >= 0 && graph[after].inputs[0].node == id && IsPointwise(graph, graph[after], 2, filter->dim(2))) {
      stages.push_back(after);
    }
    if (stages.size() == 1) continue;
    graph[stages.back()] = Joined(graph, stages);
    changed = true;
  }
  if (changed) graph.Prune();
}

}  // namespace tfmini

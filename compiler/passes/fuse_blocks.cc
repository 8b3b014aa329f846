#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/weights.h"
#include "registry/ops/epilogue.h"

namespace tfmini {
namespace {

// Null unless the node is that op, on the host, with constant float32 weights.
const Tensor* FilterOf(const Graph& graph, const Node& node, OpId op) {
  const bool fits = node.op == op && !node.on_device && LayoutOfWeights(graph, node).has_value();
  return fits ? graph.ConstantAt(node.inputs[1]) : nullptr;
}

// `axis` is 2 for the channels that it takes, and 3 for those that it gives.
bool IsPointwise(const Graph& graph, const Node& node, int axis, int64_t channels) {
  const Tensor* filter = FilterOf(graph, node, op::kConv2D);
  if (filter == nullptr || filter->dim(0) != 1 || filter->dim(1) != 1 || filter->dim(axis) != channels) return false;
  return node.attrs.String("padding") != "EXPLICIT" && node.attrs.Ints("strides") == std::vector<int64_t>(4, 1);
}

bool HasResidual(const Node& node) { return EpilogueOf(node).residual >= 0; }

// Its inputs are those of the stages in order, without the first of each later stage.
void Join(Rewriter& rewriter, const std::vector<NodeId>& stages) {
  Node block = {.op = OpOf(op::kSeparableBlock), .inputs = {rewriter[stages[0]].inputs[0]}};
  for (const NodeId id : stages)
    block.inputs.insert(block.inputs.end(), rewriter[id].inputs.begin() + 1, rewriter[id].inputs.end());
  rewriter.Fuse({stages.begin(), stages.end()}, std::move(block));
}

}  // namespace

void FuseBlocks(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  // In order, so that a pointwise convolution between two depthwise ones goes to the first, and needs no rows twice.
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = graph[id];
    const Tensor* filter = FilterOf(graph, node, op::kDepthwiseConv2dNative);
    if (filter == nullptr || filter->dim(3) != 1 || HasResidual(node)) continue;
    std::vector<NodeId> stages = {id};
    const NodeId before = node.inputs[0].node;
    if (rewriter.SoleReader(before) == id && IsPointwise(graph, graph[before], 3, filter->dim(2)) &&
        !HasResidual(graph[before])) {
      stages.insert(stages.begin(), before);
    }
    const NodeId after = rewriter.SoleReader(id);
    if (after >= 0 && graph[after].inputs[0].node == id && IsPointwise(graph, graph[after], 2, filter->dim(2))) {
      stages.push_back(after);
    }
    if (stages.size() > 1) Join(rewriter, stages);
  }
}

}  // namespace tfmini

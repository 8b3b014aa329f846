#include "compiler/place/op_roles.h"

#include <algorithm>

#include "registry/ops/epilogue.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini {
namespace {

bool IsOneOf(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

constexpr ContainerOp kContainerOps[] = {
    {"TensorArrayReadV3", -1, 0},  {"TensorArrayGatherV3", -1, 0},  {"TensorArrayConcatV3", -1, 0},
    {"TensorArrayWriteV3", 2, -1}, {"TensorArrayScatterV3", 2, -1}, {"TensorArraySplitV3", 1, -1},
    {"TensorListGetItem", -1, 0},  {"TensorListPopBack", -1, 1},    {"TensorListStack", -1, 0},
    {"TensorListGather", -1, 0},   {"TensorListConcat", -1, 0},     {"TensorListConcatV2", -1, 0},
    {"TensorListSetItem", 2, -1},  {"TensorListPushBack", 1, -1},   {"TensorListFromTensor", 0, -1},
    {"TensorListScatter", 0, -1},  {"TensorListScatterV2", 0, -1},  {"TensorListScatterIntoExistingList", 1, -1},
    {"TensorListSplit", 0, -1},    {"TensorListLength", -1, -1},    {"TensorListElementShape", -1, -1},
    {"TensorListResize", -1, -1},
};

}  // namespace

bool IsHeavy(const Node& node) {
  return IsOneOf(BaseOp(node.op), {"Conv2D", "Conv3D", "DepthwiseConv2dNative", "Conv2DBackpropInput",
                                   "Conv3DBackpropInputV2", "MatMul", "BatchMatMulV2", "BatchMatMulV3", "CudnnRNN",
                                   "CudnnRNNV2", "CudnnRNNV3", "CropAndResize", "_Attention", kRecurrentOp});
}

bool FollowsInput(const Node& node) {
  return IsOneOf(node.op, {"Identity", "Enter", "Exit", "NextIteration", "Switch", "_SwitchN", "Reshape", "Squeeze",
                           "ExpandDims", "EnsureShape"});
}

bool ReadsShapesOnly(const Node& node) { return IsOneOf(node.op, {"Shape", "ShapeN", "Size", "Rank"}); }

bool Expands(const Node& node) { return IsOneOf(node.op, {"Fill", "Tile", "BroadcastTo", "OneHot"}); }

bool SelectsByValue(const Node& node) {
  return node.op.find("NonMaxSuppression") != std::string::npos || node.op.starts_with("Unique") ||
         IsOneOf(node.op, {"Where", "ListDiff", "DynamicPartition"});
}

bool UsesContainer(const Node& node) {
  return node.op.starts_with("TensorArray") || node.op.find("TensorList") != std::string::npos;
}

const ContainerOp* FindContainerOp(std::string_view op) {
  const auto* found = std::ranges::find(kContainerOps, op, &ContainerOp::op);
  return found == std::end(kContainerOps) ? nullptr : found;
}

}  // namespace tfmini

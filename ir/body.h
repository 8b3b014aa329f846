// A fused node can carry the nodes that it stands for. They define its result, its errors and its shape, so a fast
// kernel may decline whatever is unusual.
//
// The parts are in an order in which they can run, and the last gives the fused node's only output. An edge names a
// part by its position.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace tfmini {

inline constexpr char kPartsAttr[] = "+parts";
// As the node of an edge. The port is the number of one of the fused node's inputs.
inline constexpr NodeId kOuterInput = -1;

// Keeps each part's name, op, inputs, attrs, types and value. The attr is cheap to copy.
Attr PackParts(std::vector<Node> parts);
std::vector<Node> UnpackParts(const std::vector<FunctionAttr>& packed);

// Null unless the edge comes from a constant part.
inline const Tensor* ConstantPart(const std::vector<Node>& parts, Edge edge) {
  return edge.node != kOuterInput && parts[edge.node].is_const() ? &parts[edge.node].value : nullptr;
}

}  // namespace tfmini

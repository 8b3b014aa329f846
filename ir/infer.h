#pragma once

#include <vector>

#include "ir/graph.h"

namespace tfmini {

// On a VarHandleOp: the caller knows that the variable never has another shape than the one it declares.
inline constexpr char kKeepsShapeAttr[] = "+keeps_shape";

// For each output of each node of a pruned, canonical graph: what holds for its shape in every run that succeeds.
// Where shapes contradict each other, the result is unknown; the run reports the fault.
std::vector<std::vector<PartialShape>> InferShapes(const Graph& graph);

}  // namespace tfmini

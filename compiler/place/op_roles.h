// What placement asks of the records of ops.
#pragma once

#include "ir/graph.h"
#include "registry/ops/ids.h"

namespace tfmini {

// Convolutions, matmuls and RNNs: the work that a GPU is for.
inline bool IsHeavy(const Node& node) { return node.op->cost != nullptr; }
inline bool FollowsInput(const Node& node) { return node.op->Has(kView); }
inline bool ReadsShapesOnly(const Node& node) { return node.op->Has(kReadsShapes); }
inline bool UsesContainer(const Node& node) { return node.op->Has(kUsesContainer); }

// The record of an op that only passes on or copies the elements of a container, wherever they are. Else null.
inline const OpInfo* AsContainerOp(const Node& node) {
  return node.op->Has(kMovesElements) ? node.op.operator->() : nullptr;
}

}  // namespace tfmini

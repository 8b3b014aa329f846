#pragma once

#include "ir/graph.h"

namespace tfmini {

// Throws Error with kInternal, naming the node, unless the graph has the invariants that docs/ir.md lists: its order,
// its edges, its loops, the bodies of its fused nodes, and facts that agree with their rules.
void Verify(const Graph& graph);

}  // namespace tfmini

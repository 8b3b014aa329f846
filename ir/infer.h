#pragma once

#include "ir/graph.h"

namespace tfmini {

// Works out the facts of every value of a pruned graph anew.
void InferFacts(Graph& graph);

// The same for one node, from the facts that its inputs have. What it had still holds, so that fills in what its rule
// leaves open. A loop's Merge keeps what it has. Returns whether anything changed.
bool UpdateFacts(Graph& graph, NodeId id);

}  // namespace tfmini

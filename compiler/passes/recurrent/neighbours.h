// What becomes of the nodes around recurrent layers, once their loops are gone. Both take a pruned graph.
#pragma once

#include "ir/graph.h"

namespace tfmini::recurrent {

// Removes the transpositions and reversals that undo each other, or that are only measured.
void CancelRearrangements(Graph& graph);

// Makes one node of two like layers on the same input, whose outputs then need no concatenation.
void PairDirections(Graph& graph);

}  // namespace tfmini::recurrent

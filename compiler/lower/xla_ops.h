#pragma once

#include "compiler/lower/source.h"
#include "registry/opdefs/notes.h"

namespace tfmini {

// Replaces the Xla ops whose canonical form depends on their inputs' ranks, in a checked and pruned graph. Returns
// whether there were any; the graph must then be adapted again. Throws Error, naming the node.
bool LowerXlaOps(Graph& graph, const Source& source, Notes& notes);

}  // namespace tfmini

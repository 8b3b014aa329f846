#pragma once

#include <string_view>

#include "ir/graph.h"
#include "registry/opdefs/graph_def.h"
#include "registry/opdefs/notes.h"
#include "registry/opdefs/op_registry.h"

namespace tfmini {

// Inlines function calls, and turns If, Case and While into Switch, Merge and loop frames, so that passes and the
// executor know one kind of control flow. Works on unchecked nodes; the graph must be pruned afterwards.
void LowerFunctionalOps(Graph& graph, const GraphDef& source, const OpRegistry& ops, Notes& notes);

}  // namespace tfmini

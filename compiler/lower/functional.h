#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/lower/source.h"
#include "registry/opdefs/notes.h"

namespace tfmini {

// Inlines function calls, and turns If, Case and While into Switch, Merge and loop frames, so that passes and the
// executor know one kind of control flow. Works on unchecked nodes; the graph must be pruned afterwards.
// The inlined nodes that are named in `wanted` are added even if nothing needs them. Returns, for each node that it
// puts into a branch or a loop, a control input that does the same; the others have an edge without a node.
std::vector<Edge> LowerFunctionalOps(Graph& graph, const Source& source, const std::set<std::string>& wanted,
                                     Notes& notes);

// Whether an unchecked node is one that the lowering has added to join a function to its caller.
inline bool IsGlue(const Node& node) {
  return node.attrs.size() == 0 && !node.is_const() && (IsStructural(node) || node.op->Has(kAlias));
}

}  // namespace tfmini

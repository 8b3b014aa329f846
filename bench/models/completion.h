#pragma once

#include "registry/opdefs/graph_def.h"

namespace tfmini::bench {

// Fills in the attrs that a GraphWriter may leave out, since other runtimes infer none. Each node must follow its
// inputs, but for a loop's back edges. Throws Error if a node does not fit its op.
GraphDef WithAllAttrs(GraphDef graph);

}  // namespace tfmini::bench

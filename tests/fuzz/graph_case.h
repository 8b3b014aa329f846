// The input of the load-and-run target: a GraphDef with one more node, which says what to run. That node comes last
// and has a golden case's attrs `feed_names`, `feeds`, `fetches` and, while the values are tame, `tolerance`.
#pragma once

#include <vector>

#include "registry/opdefs/graph_def.h"

namespace tfmini::fuzz {

// Those of every suite, but for the few whose faulty constants cannot be written.
const std::vector<NodeDef>& GoldenCases();

GraphDef GraphCaseOf(const NodeDef& golden);

// Throws Error unless the graph ends with such a node.
const AttrMap& RequestOf(const GraphDef& graph);

}  // namespace tfmini::fuzz

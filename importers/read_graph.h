// From parsed messages to plain data. These take the strings and the tensors out of their argument.
#pragma once

#include <vector>

#include "importers/large_contents.h"
#include "registry/opdefs/graph_def.h"

namespace tfmini {
namespace pb {
class GraphDef;
class OpList;
}  // namespace pb

// Throws Error if the graph asks for a later reader than TensorFlow 2.19.
GraphDef ReadGraph(pb::GraphDef& proto, const LargeContents& contents);

std::vector<OpDef> ReadOpList(pb::OpList& proto);

// Throws Error if a graph and its functions may not have so many nodes.
void CheckNodeCount(uint64_t nodes);

}  // namespace tfmini

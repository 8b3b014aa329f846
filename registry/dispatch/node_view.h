#pragma once

#include "ir/body.h"
#include "registry/kernel.h"

namespace tfmini {

// `cache` is for what a kernel derives from the node's constants.
NodeView ViewOfNode(const Graph& graph, const Node& node, const KernelTable& kernels, WeightStore* store);

// Of a node in the body of `outer`.
NodeView ViewOfPart(const NodeView& outer, const Node& part);

}  // namespace tfmini

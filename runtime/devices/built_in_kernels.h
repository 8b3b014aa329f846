#pragma once

#include "ir/graph.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// Every kernel that this build has. Made on first use, and never changed.
const KernelTable& BuiltInKernels();

NodeView ViewOfNode(const Graph& graph, const Node& node, const KernelTable& kernels, SharedCache* cache);

}  // namespace tfmini

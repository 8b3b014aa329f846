#pragma once

#include <map>
#include <string>

#include "ir/graph.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// For the runs that loading makes. Takes a graph that was lowered with stand-ins, and of whose feeds the first
// `fed` are given. Drops the nodes that tfmini cannot run, and all that is computed from them.
// Returns the names of the resources that those would have changed, each with the op that is to blame.
// Throws Error if a branch or a loop is among them.
std::map<std::string, std::string> LeaveOutUnsupported(Graph& graph, size_t fed, const KernelTable& kernels);

}  // namespace tfmini

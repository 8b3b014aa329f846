// What a graph's ops and attrs tell about the TensorFlow that wrote it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "registry/graph_def.h"
#include "tfmini/report.h"

namespace tfmini {

// Both ends are among the releases that the built-in table samples, so the writer may also lie in the gap just beyond
// an end. An open end is empty.
struct ReleaseRange {
  std::string oldest;
  std::string newest;
  std::vector<std::string> evidence;
};

// Judges the nodes of the graph and of its functions. Ops that no release has tell nothing.
ReleaseRange JudgeReleases(const GraphDef& graph);

// The nodes for which releases give different answers, and tfmini gives the newest's.
std::vector<Finding> ReleaseDifferences(const GraphDef& graph);

// The ops that AdaptsTo knows, sorted. TableOpNames, in registry/op_table.h, lists the ops of all releases.
std::vector<std::string_view> AdaptedOpNames();

}  // namespace tfmini

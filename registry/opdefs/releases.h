// What a graph's ops and attrs tell about the TensorFlow that wrote it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "registry/opdefs/graph_def.h"
#include "tfmini/report.h"

namespace tfmini {

// Both ends are included, and an open end is empty. The built-in table samples only some releases, so each end lies
// just short of the nearest sampled release that cannot have written the graph.
struct ReleaseRange {
  std::string oldest;
  std::string newest;
  std::vector<std::string> evidence;
};

// Judges the nodes of the graph and of its functions. Ops that no release has tell nothing.
ReleaseRange JudgeReleases(const GraphDef& graph);

// The nodes for which releases give different answers, and tfmini gives the newest's.
std::vector<Finding> ReleaseDifferences(const GraphDef& graph);

}  // namespace tfmini

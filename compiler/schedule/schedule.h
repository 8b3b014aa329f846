#pragma once

#include <vector>

#include "ir/frames.h"
#include "ir/guards.h"

namespace tfmini {

struct ScheduleItem {
  enum class Kind : uint8_t { kNode, kLoopBegin, kLoopEnd };
  Kind kind;
  int32_t id;  // Of the node or the frame.
};

// One order for all nodes, in which each loop is one segment and the nodes of a branch stay together.
// Throws Error if a loop depends on its own result.
std::vector<ScheduleItem> Schedule(const Graph& graph, const Frames& frames, const Guards& guards);

}  // namespace tfmini

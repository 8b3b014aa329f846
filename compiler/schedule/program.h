// A graph as a list of instructions over numbered slots, each of which holds a tensor or nothing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ir/guards.h"

namespace tfmini {

using Slot = int32_t;

// Part of one of Program's lists.
struct Range {
  uint32_t begin = 0;
  uint32_t size = 0;

  template <class T>
  std::span<const T> In(const std::vector<T>& list) const {
    return {list.data() + begin, size};
  }
};

struct Operand {
  Slot slot;
  bool last_use;
};

struct Instruction {
  enum class Kind : uint8_t {
    kKernel,    // Runs step number `argument`.
    kDownload,  // A kKernel that copies to the host, inside a segment. It passes its operand on for the segment to
                // copy.
    kSkip,      // Unless its conditions hold, releases its slots and goes to instruction `argument`.
    kSwitch,    // Passes operand 0 to the output that operand 1 selects, and sets flag `argument`.
    kMerge,     // Passes on the first live operand, and sets flag `argument` if that is not negative.
    kMove,      // Passes its operand on, and sets flag `argument`, if that is not negative, to `flag_value`.
    kIterate,   // Starts an iteration: takes a loop variable's value, which came from the input in flag `argument`.
    kRepeat,    // Goes to instruction `argument` if any of its operands has a value; otherwise the loop is over.
    kRequire,   // Fails unless its operand has a value.
    kSegment,   // What follows is segment number `argument`, which may be replayed.
  };

  Kind kind;
  bool has_value_index = false;  // Whether a Merge's second output is read.
  uint8_t flag_value = 0;
  NodeId node = -1;
  int32_t argument = -1;
  Slot output = -1;  // The first; the others follow it.
  Range operands;
  Range releases;    // The slots that are emptied afterwards.
  Range conditions;  // For a kMerge, in Program::merge_guards, with one entry for each operand.
};

struct Program {
  struct Step {
    NodeId node;
    int loop_depth;
  };
  struct Fetch {
    Slot slot;
    Range conditions;
  };

  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Slot> releases;
  std::vector<Condition> conditions;
  std::vector<Range> merge_guards;
  std::vector<Step> steps;  // The kernels, in order.

  // Constants take the first slots, and stay there.
  std::vector<NodeId> constants;
  std::vector<Slot> feeds;
  std::vector<Fetch> fetches;
  Slot slot_count = 0;
  int32_t flag_count = 0;
};

// The graph must be pruned. Throws Error if its control flow is malformed.
Program MakeProgram(const Graph& graph);

}  // namespace tfmini

// The parts of a program that can be recorded once and replayed.
#pragma once

#include <vector>

#include "compiler/schedule/program.h"

namespace tfmini {

// Instructions that are entered at the first and left after the last, with whole branches and loops among them. They
// touch no state, and the host needs none of the device's results before their end. So the work that they queue, and
// what they leave on the host, follow from the flags, the shapes and the host's values that they find.
struct Segment {
  // What the segment does with a value that it finds on the host. Each use covers those before it.
  enum class Use : uint8_t { kShape, kUpload, kValue, kConstant };
  struct Input {
    Slot slot;
    Use use;
  };
  struct Output {
    Slot slot;
    bool is_download;
    int32_t fetch;  // The result that it is, if it is no more than that; else -1.
  };

  int32_t begin = 0;
  int32_t end = 0;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Slot> written;
  std::vector<int32_t> input_flags;
  std::vector<int32_t> output_flags;
};

// Puts a kSegment instruction ahead of each. One that holds a loop may hold further ones in that loop's body.
std::vector<Segment> MarkSegments(const Graph& graph, Program& program);

}  // namespace tfmini

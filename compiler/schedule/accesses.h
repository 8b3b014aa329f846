// Where a program writes and reads each slot and flag.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "compiler/schedule/segment.h"

namespace tfmini {

class Accesses {
 public:
  Accesses(const Graph& graph, const Program& program);

  // The last download whose result the instruction reads, or -1.
  int32_t AwaitedDownload(int32_t at) const;
  // Whether the instruction touches a TensorArray or another object that is touched outside [begin, end) too.
  bool SharesObject(int32_t at, int32_t begin, int32_t end) const;
  // What passes into and out of [begin, end).
  Segment Boundary(int32_t begin, int32_t end) const;

 private:
  // The first and the last of some instructions. Feeds come before all, and fetches after all.
  struct Extent {
    void Add(int32_t at) {
      first = std::min(first, at);
      last = std::max(last, at);
    }
    bool Leaves(int32_t begin, int32_t end) const { return first < begin || last >= end; }

    int32_t first = std::numeric_limits<int32_t>::max();
    int32_t last = -1;
  };
  struct SlotInfo {
    Extent writes;
    Extent reads;
    bool is_object = false;
    bool is_download = false;
    bool is_constant = false;  // Passed on by a Switch.
    int32_t fetch = -1;
  };

  int32_t OutputCount(const Instruction& instruction) const;
  Segment::Use UseBy(const Instruction& instruction) const;
  void AddFlags(Segment& segment) const;

  const Graph& graph_;
  const Program& program_;
  std::vector<SlotInfo> slots_;
  std::vector<Extent> flag_writes_;
};

}  // namespace tfmini

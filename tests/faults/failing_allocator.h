// Replaces operator new for the whole program, and the C library's functions for tfmini, by the linker's --wrap.
// For one thread.
#pragma once

#include <cstdint>

namespace tfmini::test {

// While it lives, one allocation fails: that of this number, counted from 0.
class FailingAllocation {
 public:
  explicit FailingAllocation(int64_t number);
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;
  ~FailingAllocation();

  bool happened() const;
};

// The blocks that have been allocated and not freed.
int64_t LiveBlocks();

}  // namespace tfmini::test

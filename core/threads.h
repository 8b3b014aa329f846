// Parallel loops, on the pool of core/pool.h.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace tfmini {

// Below this, waking a thread and moving the data to its cache costs more than it saves.
inline constexpr double kMinCyclesPerThread = 12000;

// Sets how many threads the calling thread's loops use. Outside any, that is 1.
class ScopedThreads {
 public:
  explicit ScopedThreads(int threads);
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads();

 private:
  int previous_;
};

// The threads that ParallelFor may use here: 1 inside another ParallelFor.
int MaxThreads();

// How many of them this much work is worth. `cycles` is a rough count.
int64_t ThreadsFor(double cycles);

// Which share of the running ParallelFor this is, in [0, MaxThreads()) as seen before it began. One thread runs it.
int ThreadIndex();

// Calls body(begin, end) on ranges that cover [0, count): one for each share, or more if the run can be stopped. Shares
// may run one after another, so none may wait for another to begin. `cost` is roughly the cycles that one item takes;
// little work stays on the calling thread. An exception from the body is rethrown. The body must not allocate or
// release arena tensors, and results must not depend on the ranges.
void ParallelFor(int64_t count, double cost, FunctionRef<void(int64_t begin, int64_t end)> body);

}  // namespace tfmini

// The one pool of threads. It is OpenMP's, because that is the pool which distributions' oneDNN builds use.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace tfmini {

// Below this, waking a thread and moving the data to its cache costs more than it saves.
inline constexpr double kMinCyclesPerThread = 12000;

// The processors that this process may use.
int AvailableProcessors();

// Sets how many threads the calling thread's work uses, oneDNN's included, and restores the host's setting.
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

// The caller's place among the threads of the running ParallelFor, in [0, MaxThreads()) as seen before it began.
int ThreadIndex();

// Calls body(begin, end) on ranges that cover [0, count): one for each thread, or more if the run can be stopped.
// `cost` is roughly the cycles that one item takes; little work stays on the calling thread. An exception from the body
// is rethrown. The body must not allocate or release arena tensors, and results must not depend on the ranges.
void ParallelFor(int64_t count, double cost, FunctionRef<void(int64_t begin, int64_t end)> body);

}  // namespace tfmini

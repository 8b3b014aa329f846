// Working memory that stays with its thread. The arena's moves from step to step, so a thread would first have to take
// each line of it from another core's cache.
#pragma once

#include "registry/kernel.h"

namespace tfmini::tuned {

// For the blocks of a product's left factor. It starts on a cache line.
inline constexpr int64_t kStagingFloats = 128 << 10;
float* StagingMemory();

// So many floats for each share of a parallel loop. They start on a cache line.
class ThreadScratch {
 public:
  // Where that is more than a thread keeps, it comes from the context.
  ThreadScratch(const KernelContext& context, int64_t shares, int64_t floats);

  // For the share that is running. It keeps its contents until that ends.
  float* Own() const;

 private:
  Tensor large_;
};

}  // namespace tfmini::tuned

// Several copies in one launch. For small ones that is quicker than the card's copy engines, whose work takes some
// microseconds to hand over to a kernel.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace tfmini::gpu {

struct Copies {
  static constexpr int kMost = 16;
  // Both addresses are in the card's memory or in pinned memory.
  struct One {
    const void* from;
    void* to;
    size_t bytes;
  };

  int count = 0;
  One list[kMost];
};

cudaError_t LaunchCopies(cudaStream_t stream, const Copies& copies);

}  // namespace tfmini::gpu

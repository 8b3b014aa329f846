#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <vector>

#include "core/device.h"
#include "kernels/gpu/device/memory.h"

namespace tfmini::gpu {

// One stream's device memory. Large segments from the driver are split by best fit and joined again on release.
// A released block is free at once, because whatever uses it next is queued behind whatever used it last.
class Pool {
 public:
  // Whether growing may free the segments that no tensor uses.
  enum class Addresses : uint8_t { kMayGo, kStayValid };

  Pool(Stream& owner, cudaStream_t stream, Addresses addresses = Addresses::kMayGo)
      : owner_(owner), stream_(stream), addresses_(addresses) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  // The tensor has elements. Only a request that fits no free block calls CUDA.
  Tensor Allocate(DType dtype, const Shape& shape);

  // Gives back the segments that no tensor uses, after the queued work. Returns their bytes.
  size_t Trim();

 private:
  struct Block : DeviceStorage {
    Pool* pool = nullptr;
    char* data = nullptr;
    size_t bytes = 0;
    bool is_free = false;
    Block* before = nullptr;  // Its neighbours in the segment.
    Block* after = nullptr;
    DeviceMemory segment;  // Only in the first block of one.
  };

  Block* Take(size_t bytes);
  void Release(Block* block) noexcept;
  void AddSegment(size_t bytes);
  void KeepSpareBlock();
  Block* PopSpareBlock();
  void Absorb(Block* block, Block* next);
  std::vector<Block*>::iterator FreePosition(size_t bytes, const char* data);
  void MarkFree(Block* block);

  Stream& owner_;
  cudaStream_t stream_;
  Addresses addresses_;
  size_t capacity_ = 0;
  std::deque<Block> blocks_;
  // These two have room for every block, so that releasing cannot fail.
  std::vector<Block*> free_;   // By size, then by address.
  std::vector<Block*> spare_;  // Those that describe no memory.
};

}  // namespace tfmini::gpu

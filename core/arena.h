#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <vector>

#include "core/budget.h"
#include "tfmini/tensor.h"

namespace tfmini {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Aligned to a huge page if it fills one, and else to Arena::kAlignment. For free(); null if the system refuses.
char* TryAlignedMemory(size_t size);

// Memory for a run's intermediate values. Shapes may depend on data, so nothing is planned ahead: small blocks are
// recycled by size, and large ones are cut first-fit from a few chunks, which keeps the working set compact. Once a
// run has been seen, repeating it asks the system for nothing.
//
// One thread at a time may allocate and release. The arena must outlive its tensors; see Persist.
class Arena {
 public:
  static constexpr size_t kAlignment = 64;

  struct Allocation {
    void* data;
    detail::Storage* storage;  // With one reference. Releasing the last gives the memory back.
  };

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Throws Error if the system has no memory, or the budget none. Only what has been handed out counts against that.
  Allocation Allocate(size_t bytes);

  // Between runs: replaces several chunks by one.
  void Consolidate();

  // Between runs: gives all memory back to the system, unless a tensor still lies in it.
  void Clear();

  // The bytes taken from the system.
  size_t capacity() const;

 private:
  struct Block : detail::Storage {
    Arena* arena = nullptr;
    char* data = nullptr;
    size_t size = 0;
    size_t chunk = 0;
    Block* next = nullptr;  // In a free list.
  };
  struct Range {
    char* data;
    size_t size;
  };
  struct Chunk {
    Range memory;
    std::vector<Range> gaps;  // By address, with no two adjacent.
    size_t blocks = 0;
    MemoryCharge reached;  // As far as blocks have ever reached.
  };

  static constexpr size_t kSmallClasses = 7;  // Powers of two, from 64 to 4096 bytes.

  Block* NewBlock();
  Block* AllocateSmall(size_t size_class);
  Block* AllocateLarge(size_t size);
  void AddChunk(size_t needed, size_t wanted);
  void FreeMemory();
  static void ReleaseSmall(detail::Storage* storage);
  static void ReleaseLarge(detail::Storage* storage);

  std::deque<Block> blocks_;
  Block* spare_blocks_ = nullptr;
  std::array<Block*, kSmallClasses> small_ = {};
  std::vector<Range> slabs_;
  Range slab_rest_ = {};
  MemoryCharge small_charge_;  // The slabs and blocks_.
  std::vector<Chunk> chunks_;
  size_t large_bytes_ = 0;
  size_t peak_large_bytes_ = 0;
  size_t consolidated_size_ = 0;
};

}  // namespace tfmini

#include "core/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/errors.h"
#include "core/poison.h"
#include "core/shapes.h"

namespace tfmini {
namespace {

constexpr size_t kSlabSize = size_t{64} << 10;
constexpr size_t kMinChunkSize = size_t{1} << 20;

// Null if the system refuses.
char* TrySystemMemory(size_t size) {
  char* memory = TryAlignedMemory(size);
  if (memory != nullptr && size >= kHugePage) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

char* SystemMemory(size_t size) {
  char* memory = TrySystemMemory(size);
  if (memory == nullptr) Fail(ErrorCode::kResourceExhausted, "out of memory: the system refused {} MiB", size >> 20);
  return memory;
}

}  // namespace

char* TryAlignedMemory(size_t size) {
  void* memory = nullptr;
  if (posix_memalign(&memory, size >= kHugePage ? kHugePage : Arena::kAlignment, size) != 0) return nullptr;
  return static_cast<char*>(memory);
}

Arena::~Arena() { FreeMemory(); }

void Arena::FreeMemory() {
  for (const Range& slab : slabs_) std::free(slab.data);
  for (const Chunk& chunk : chunks_) std::free(chunk.memory.data);
}

Arena::Allocation Arena::Allocate(size_t bytes) {
  const size_t room = bytes + kRedZone;
  const size_t size_class = std::bit_width((room - 1) / kAlignment);
  Block* block = size_class < kSmallClasses ? AllocateSmall(size_class) : AllocateLarge(RoundUp(room, kAlignment));
  Unpoison(block->data, bytes);
  block->references.store(1, std::memory_order_relaxed);
  return {block->data, block};
}

Arena::Block* Arena::NewBlock() {
  if (spare_blocks_ != nullptr) return std::exchange(spare_blocks_, spare_blocks_->next);
  small_charge_.Resize(slabs_.size() * kSlabSize + (blocks_.size() + 1) * sizeof(Block));
  Block& block = blocks_.emplace_back();
  block.kind = detail::Storage::Kind::kArena;
  block.arena = this;
  return &block;
}

Arena::Block* Arena::AllocateSmall(size_t size_class) {
  if (small_[size_class] != nullptr) return std::exchange(small_[size_class], small_[size_class]->next);
  const size_t size = kAlignment << size_class;
  if (slab_rest_.size < size) {
    small_charge_.Resize((slabs_.size() + 1) * kSlabSize + blocks_.size() * sizeof(Block));
    Range& slab = slabs_.emplace_back();
    slab = {SystemMemory(kSlabSize), kSlabSize};
    slab_rest_ = slab;
    Poison(slab.data, slab.size);
  }
  Block* block = NewBlock();
  block->destroy = ReleaseSmall;
  block->data = slab_rest_.data;
  block->size = size_class;
  slab_rest_ = {slab_rest_.data + size, slab_rest_.size - size};
  return block;
}

void Arena::ReleaseSmall(detail::Storage* storage) {
  auto* block = static_cast<Block*>(storage);
  Poison(block->data, kAlignment << block->size);
  block->next = std::exchange(block->arena->small_[block->size], block);
}

void Arena::AddChunk(size_t needed, size_t wanted) {
  Chunk chunk{.reached = MemoryCharge(needed)};
  chunk.gaps.reserve(16);
  chunks_.reserve(chunks_.size() + 1);
  chunk.memory = {TrySystemMemory(wanted), wanted};
  if (chunk.memory.data == nullptr) chunk.memory = {SystemMemory(needed), needed};
  chunk.gaps.push_back(chunk.memory);
  Poison(chunk.memory.data, chunk.memory.size);
  chunks_.push_back(std::move(chunk));
}

Arena::Block* Arena::AllocateLarge(size_t size) {
  for (size_t index = 0;; ++index) {
    if (index == chunks_.size()) {
      size_t held = 0;
      for (const Chunk& chunk : chunks_) held += chunk.memory.size;
      AddChunk(size, std::max({size, held / 2, std::exchange(consolidated_size_, 0), kMinChunkSize}));
    }
    Chunk& chunk = chunks_[index];
    const auto gap = std::ranges::find_if(chunk.gaps, [size](const Range& range) { return range.size >= size; });
    if (gap == chunk.gaps.end()) continue;
    const auto position = gap - chunk.gaps.begin();
    const size_t reach = gap->data - chunk.memory.data + size;
    if (reach > chunk.reached.bytes()) chunk.reached.Resize(reach);
    // Releasing must not allocate, and there is at most one more gap than blocks.
    if (chunk.gaps.capacity() < chunk.blocks + 2) chunk.gaps.reserve(2 * chunk.blocks + 2);
    Block* block = NewBlock();
    Range& range = chunk.gaps[position];
    block->destroy = ReleaseLarge;
    block->data = range.data;
    block->size = size;
    block->chunk = index;
    range = {range.data + size, range.size - size};
    if (range.size == 0) chunk.gaps.erase(chunk.gaps.begin() + position);
    ++chunk.blocks;
    large_bytes_ += size;
    peak_large_bytes_ = std::max(peak_large_bytes_, large_bytes_);
    return block;
  }
}

void Arena::ReleaseLarge(detail::Storage* storage) {
  auto* block = static_cast<Block*>(storage);
  Poison(block->data, block->size);
  Arena& arena = *block->arena;
  Chunk& chunk = arena.chunks_[block->chunk];
  std::vector<Range>& gaps = chunk.gaps;
  auto gap = gaps.insert(std::ranges::lower_bound(gaps, block->data, {}, &Range::data), {block->data, block->size});
  if (gap != gaps.begin() && gap[-1].data + gap[-1].size == gap->data) {
    gap[-1].size += gap->size;
    gap = gaps.erase(gap) - 1;
  }
  if (gap + 1 != gaps.end() && gap->data + gap->size == gap[1].data) {
    gap->size += gap[1].size;
    gaps.erase(gap + 1);
  }
  --chunk.blocks;
  arena.large_bytes_ -= block->size;
  block->next = std::exchange(arena.spare_blocks_, block);
}

// Untouched pages of the new chunk cost nothing, so it gets room for fragmentation. A run that still does not fit
// keeps its further chunks, which bounds the arena by a multiple of the largest working set.
void Arena::Consolidate() {
  const size_t wanted = RoundUp(2 * peak_large_bytes_, kAlignment);
  if (chunks_.size() < 2 || large_bytes_ != 0 || chunks_[0].memory.size >= wanted) return;
  for (const Chunk& chunk : chunks_) std::free(chunk.memory.data);
  chunks_.clear();
  consolidated_size_ = wanted;
}

void Arena::Clear() {
  size_t idle = 0;
  const auto count = [&idle](const Block* block) {
    for (; block != nullptr; block = block->next) ++idle;
  };
  count(spare_blocks_);
  std::ranges::for_each(small_, count);
  if (idle != blocks_.size()) return;
  FreeMemory();
  blocks_.clear();
  spare_blocks_ = nullptr;
  small_ = {};
  slabs_.clear();
  slab_rest_ = {};
  small_charge_.Resize(0);
  chunks_.clear();
  peak_large_bytes_ = consolidated_size_ = 0;
}

size_t Arena::capacity() const {
  size_t bytes = slabs_.size() * kSlabSize;
  for (const Chunk& chunk : chunks_) bytes += chunk.memory.size;
  return bytes;
}

}  // namespace tfmini

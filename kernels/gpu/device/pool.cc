#include "kernels/gpu/device/pool.h"

#include <algorithm>

#include "core/tensor_access.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kPage = size_t{2} << 20;  // The driver's unit.

}  // namespace

Tensor Pool::Allocate(DType dtype, const Shape& shape) {
  Block* block = Take(RoundUp(DeviceByteSize(dtype, shape), kAlignment));
  block->references.store(1, std::memory_order_relaxed);
  return detail::TensorAccess::Make(dtype, shape, shape.num_elements(), block->data, block);
}

size_t Pool::Trim() {
  const auto is_whole = [](const Block* block) { return block->before == nullptr && block->after == nullptr; };
  if (std::ranges::none_of(free_, is_whole)) return 0;
  Check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  size_t bytes = 0;
  for (Block* block : free_) {
    if (!is_whole(block)) continue;
    bytes += block->bytes;
    cudaFree(block->segment.release());  // No kernel's discard.
    spare_.push_back(block);
  }
  std::erase_if(free_, is_whole);
  capacity_ -= bytes;
  return bytes;
}

Pool::Block* Pool::Take(size_t bytes) {
  if (free_.empty() || free_.back()->bytes < bytes) AddSegment(bytes);
  KeepSpareBlock();
  const auto position = FreePosition(bytes, nullptr);
  Block* block = *position;
  free_.erase(position);
  block->is_free = false;
  if (block->bytes > bytes) {
    Block* rest = PopSpareBlock();
    rest->data = block->data + bytes;
    rest->bytes = std::exchange(block->bytes, bytes) - bytes;
    rest->before = block;
    rest->after = std::exchange(block->after, rest);
    if (rest->after != nullptr) rest->after->before = rest;
    MarkFree(rest);
  }
  return block;
}

void Pool::Release(Block* block) noexcept {
  if (Block* next = block->after; next != nullptr && next->is_free) {
    free_.erase(FreePosition(next->bytes, next->data));
    Absorb(block, next);
  }
  if (Block* previous = block->before; previous != nullptr && previous->is_free) {
    free_.erase(FreePosition(previous->bytes, previous->data));
    Absorb(previous, block);
    block = previous;
  }
  MarkFree(block);
}

// The idle segments, each too small, are traded for one that is as large as all of them. So growing shapes leave no
// trail of useless segments, and the pool settles.
void Pool::AddSegment(size_t bytes) {
  const ScopedStream entered(&owner_);
  KeepSpareBlock();
  const size_t given_back = addresses_ == Addresses::kMayGo ? Trim() : 0;
  size_t size = RoundUp(std::max({bytes, given_back, capacity_ / 4}), kPage);
  DeviceMemory memory = TryAllocateDevice(size);
  if (!memory) {
    size = bytes;
    memory = AllocateDevice(size);
  }
  Block* block = PopSpareBlock();
  block->data = static_cast<char*>(memory.get());
  block->bytes = size;
  block->before = block->after = nullptr;
  block->segment = std::move(memory);
  capacity_ += size;
  MarkFree(block);
}

void Pool::KeepSpareBlock() {
  if (!spare_.empty()) return;
  for (std::vector<Block*>* list : {&free_, &spare_}) {
    if (list->capacity() <= blocks_.size()) list->reserve(2 * blocks_.size() + 16);
  }
  Block& block = blocks_.emplace_back();
  block.kind = Block::Kind::kArena;
  block.destroy = [](detail::Storage* storage) {
    auto* released = static_cast<Block*>(storage);
    released->pool->Release(released);
  };
  block.device = &owner_.device();
  block.stream = &owner_;
  block.pool = this;
  spare_.push_back(&block);
}

Pool::Block* Pool::PopSpareBlock() {
  Block* block = spare_.back();
  spare_.pop_back();
  return block;
}

void Pool::Absorb(Block* block, Block* next) {
  block->bytes += next->bytes;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  spare_.push_back(next);
}

std::vector<Pool::Block*>::iterator Pool::FreePosition(size_t bytes, const char* data) {
  const auto key = [](size_t size, const char* address) {
    return std::pair(size, reinterpret_cast<uintptr_t>(address));
  };
  return std::ranges::lower_bound(free_, key(bytes, data), {},
                                  [&](const Block* block) { return key(block->bytes, block->data); });
}

void Pool::MarkFree(Block* block) {
  block->is_free = true;
  free_.insert(FreePosition(block->bytes, block->data), block);
}

}  // namespace tfmini::gpu

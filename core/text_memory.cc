#include "core/text_memory.h"

#include <algorithm>

#include "core/heap_storage.h"
#include "core/tensors.h"
#include "core/work.h"

namespace tfmini {
namespace {

// What a string of this capacity takes from the heap, roughly.
uint64_t HeapBytes(size_t capacity) {
  constexpr size_t kOverhead = 16;
  return capacity > std::string().capacity() ? capacity + kOverhead : 0;
}

}  // namespace

void ExpectText(uint64_t bytes) {
  Work* work = Work::Current();
  if (work == nullptr || bytes == 0) return;
  work->budget().RequireRoom(work->loose_text().fetch_add(bytes, std::memory_order_relaxed) + bytes);
}

void CopyStrings(const std::string* from, std::string* to, int64_t count, const Tensor* owner) {
  uint64_t growth = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (from[i].size() > to[i].capacity()) growth += HeapBytes(from[i].size()) - HeapBytes(to[i].capacity());
  }
  const HeapStorage* storage = owner != nullptr ? HeapStorageOf(*owner) : nullptr;
  storage != nullptr ? storage->charge.Add(growth) : ExpectText(growth);
  std::copy_n(from, count, to);
}

void SettleText(std::span<const Tensor> outputs) {
  if (Work* work = Work::Current()) work->loose_text().store(0, std::memory_order_relaxed);
  for (const Tensor& output : outputs) {
    const HeapStorage* storage = output.dtype() == DType::kString ? HeapStorageOf(output) : nullptr;
    if (storage == nullptr || !IsExclusive(output)) continue;
    const std::span texts(static_cast<const std::string*>(storage->data), storage->count);
    uint64_t bytes = sizeof(HeapStorage) + texts.size_bytes();
    for (const std::string& text : texts) bytes += HeapBytes(text.capacity());
    storage->charge.Resize(bytes);
  }
}

}  // namespace tfmini

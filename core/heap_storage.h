#pragma once

#include "core/budget.h"
#include "core/tensor_access.h"

namespace tfmini {

// Lies at the start of one allocation, ahead of the elements.
struct HeapStorage : detail::Storage {
  void* data = nullptr;
  int64_t count = 0;
  mutable MemoryCharge charge;
  HeapStorage* next_to_destroy = nullptr;
};

// Null if the tensor's memory is of another kind.
inline const HeapStorage* HeapStorageOf(const Tensor& tensor) {
  const detail::Storage* storage = detail::TensorAccess::storage(tensor);
  const bool on_heap = storage != nullptr && storage->kind == detail::Storage::Kind::kHeap && !storage->on_device;
  return on_heap ? static_cast<const HeapStorage*>(storage) : nullptr;
}

}  // namespace tfmini

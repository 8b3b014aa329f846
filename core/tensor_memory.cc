// Who owns a tensor's memory: the heap, an arena, or someone else.
#include <cstdlib>
#include <new>

#include "core/arena.h"
#include "core/device.h"
#include "core/heap_storage.h"
#include "core/poison.h"
#include "core/tensor_access.h"
#include "core/tensors.h"
#include "core/work.h"

namespace tfmini {
namespace {

using detail::Storage;
using detail::TensorAccess;

struct BorrowedStorage : Storage {
  std::shared_ptr<const void> owner;  // Null for the caller's memory.
};

template <class T>
void DestroyHeap(Storage* storage) {
  auto* heap = static_cast<HeapStorage*>(storage);
  std::destroy_n(static_cast<T*>(heap->data), heap->count);
  std::destroy_at(heap);
  std::free(heap);
}

// Objects hold handles in turn, to any depth. What one destructor lets go waits for it to end, and so takes no stack.
void DestroyHandles(Storage* storage) {
  constinit thread_local HeapStorage* waiting = nullptr;
  constinit thread_local bool is_busy = false;
  auto* heap = static_cast<HeapStorage*>(storage);
  heap->next_to_destroy = std::exchange(waiting, heap);
  if (std::exchange(is_busy, true)) return;
  while (waiting != nullptr) DestroyHeap<Handle>(std::exchange(waiting, waiting->next_to_destroy));
  is_busy = false;
}

[[noreturn]] void FailTooLarge(DType dtype, const Shape& shape) {
  FailPastLimit(&Limits::tensor_bytes, fmt::format("the memory for a {} tensor of shape {}", dtype, shape));
}

size_t ByteSize(DType dtype, const Shape& shape, int64_t count) {
  const size_t element = DTypeSize(dtype);
  if (element == 0) Fail(ErrorCode::kUnsupported, "tensors of type {} are not supported", dtype);
  size_t bytes = 0;
  if (__builtin_mul_overflow(static_cast<size_t>(count), element, &bytes) || bytes > CurrentLimits().tensor_bytes) {
    FailTooLarge(dtype, shape);
  }
  return bytes;
}

Tensor AllocateOnHeap(DType dtype, const Shape& shape, int64_t count, size_t bytes) {
  size_t room = bytes + Arena::kAlignment;
  MemoryCharge charge(sizeof(HeapStorage) + room);
  void* memory = std::malloc(sizeof(HeapStorage) + room);
  if (memory == nullptr) {
    Fail(ErrorCode::kResourceExhausted, "out of memory for a {} tensor of shape {}", dtype, shape);
  }
  auto* storage = new (memory) HeapStorage;
  storage->data = storage + 1;
  storage->count = count;
  storage->charge = std::move(charge);
  std::align(Arena::kAlignment, bytes, storage->data, room);
  if (dtype == DType::kString) {
    std::uninitialized_default_construct_n(static_cast<std::string*>(storage->data), count);
    storage->destroy = DestroyHeap<std::string>;
  } else if (IsHandle(dtype)) {
    std::uninitialized_default_construct_n(static_cast<Handle*>(storage->data), count);
    storage->destroy = DestroyHandles;
  } else {
    storage->destroy = DestroyHeap<char>;
  }
  Poison(storage + 1, bytes + Arena::kAlignment);
  Unpoison(storage->data, bytes);
  return TensorAccess::Make(dtype, shape, count, storage->data, storage);
}

}  // namespace

size_t CheckedByteSize(DType dtype, const Shape& shape) { return ByteSize(dtype, shape, shape.num_elements()); }

Tensor AllocateTensor(DType dtype, const Shape& shape, Arena* arena) {
  const int64_t count = shape.num_elements();
  const size_t bytes = ByteSize(dtype, shape, count);
  if (bytes == 0) {
    // Not null, so that an empty range may go to memcpy.
    alignas(Arena::kAlignment) static char nothing[Arena::kAlignment];
    Poison(nothing, sizeof nothing);
    return TensorAccess::Make(dtype, shape, 0, nothing, nullptr);
  }
  if (arena == nullptr || !IsPlainData(dtype)) return AllocateOnHeap(dtype, shape, count, bytes);
  const Arena::Allocation allocation = arena->Allocate(bytes);
  return TensorAccess::Make(dtype, shape, count, allocation.data, allocation.storage);
}

Tensor AllocateBeside(const Tensor& other, const Shape& shape, Arena* arena) {
  const DeviceStorage* storage = DeviceStorageOf(other);
  if (storage == nullptr || storage->stream == nullptr) return AllocateTensor(other.dtype(), shape, arena);
  return storage->stream->Allocate(other.dtype(), shape);
}

Tensor AdoptMemory(DType dtype, const Shape& shape, const void* data, std::shared_ptr<const void> owner) {
  if (CheckedByteSize(dtype, shape) == 0) return AllocateTensor(dtype, shape);
  auto* storage = new BorrowedStorage;
  storage->kind = owner ? Storage::Kind::kAdopted : Storage::Kind::kBorrowed;
  storage->destroy = [](Storage* self) { delete static_cast<BorrowedStorage*>(self); };
  storage->owner = std::move(owner);
  return TensorAccess::Make(dtype, shape, shape.num_elements(), const_cast<void*>(data), storage);
}

Tensor Tensor::Borrow(DType dtype, const Shape& shape, void* data) {
  if (IsHandle(dtype)) Fail("a {} tensor cannot be borrowed", dtype);
  if (data == nullptr && shape.num_elements() != 0) Fail("a borrowed tensor of shape {} needs memory", shape);
  return AdoptMemory(dtype, shape, data, nullptr);
}

void Tensor::Release(Storage* storage) noexcept {
  // A sole owner needs no atomic write.
  if (storage->references.load(std::memory_order_acquire) == 1 ||
      storage->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    storage->destroy(storage);
  }
}

Tensor ViewOf(Tensor tensor, const Shape& shape, int64_t offset) {
  const int64_t count = shape.num_elements();
  if (offset < 0 || count > tensor.size() - offset) {
    Fail(ErrorCode::kInternal, "a view of shape {} at {} passes the end of {}", shape, offset, tensor.shape());
  }
  char* data = static_cast<char*>(tensor.raw_data());
  if (offset != 0) data += static_cast<size_t>(offset) * DTypeSize(tensor.dtype());
  TensorAccess::Relabel(tensor, tensor.dtype(), shape, count, data);
  return tensor;
}

Tensor Reinterpreted(Tensor tensor, DType dtype, const Shape& shape) {
  if (!IsPlainData(dtype) || !IsPlainData(tensor.dtype()) || CheckedByteSize(dtype, shape) != tensor.byte_size()) {
    Fail("{} {} cannot be read as {} {}", tensor.dtype(), tensor.shape(), dtype, shape);
  }
  if (reinterpret_cast<uintptr_t>(tensor.raw_data()) % DTypeSize(dtype) != 0) tensor = tensor.Clone();
  TensorAccess::Relabel(tensor, dtype, shape, shape.num_elements(), tensor.raw_data());
  return tensor;
}

bool IsExclusive(const Tensor& tensor) {
  const Storage* storage = TensorAccess::storage(tensor);
  if (storage == nullptr) return true;
  const bool owned = storage->kind == Storage::Kind::kHeap || storage->kind == Storage::Kind::kArena;
  return owned && storage->references.load(std::memory_order_acquire) == 1;
}

bool IsBorrowed(const Tensor& tensor) {
  const Storage* storage = TensorAccess::storage(tensor);
  return storage != nullptr && storage->kind == Storage::Kind::kBorrowed;
}

Tensor Persist(const Tensor& tensor) {
  const Storage* storage = TensorAccess::storage(tensor);
  if (storage == nullptr) return tensor;
  if (tensor.dtype() == DType::kVariant) {
    Tensor copy = tensor.Clone();
    for (Handle& handle : Handles(copy)) {
      if (handle) handle = handle->Clone();
    }
    return copy;
  }
  if (tensor.on_device()) return tensor.ToHost();
  return storage->kind == Storage::Kind::kArena || IsBorrowed(tensor) ? tensor.Clone() : tensor;
}

}  // namespace tfmini

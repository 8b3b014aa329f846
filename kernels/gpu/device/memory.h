// Memory from the driver. The card must be the current one.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/shapes.h"
#include "tfmini/dtype.h"

namespace tfmini::gpu {

struct FreeDeviceMemory {
  void operator()(void* data) const;
};
struct FreePinnedMemory {
  void operator()(void* data) const;
};
using DeviceMemory = std::unique_ptr<void, FreeDeviceMemory>;
using PinnedMemory = std::unique_ptr<void, FreePinnedMemory>;

// Unlike CheckedByteSize, it leaves to the card whether there is room.
inline size_t DeviceByteSize(DType dtype, const Shape& shape) {
  return CheckedMul(shape.num_elements(), static_cast<int64_t>(DTypeSize(dtype)));
}

// Null if the card has no room.
DeviceMemory TryAllocateDevice(size_t bytes);
// These throw Error if there is no room.
DeviceMemory AllocateDevice(size_t bytes);
// Host memory that kernels can reach under the same address.
PinnedMemory AllocatePinned(size_t bytes);

// Throws Error with kResourceExhausted, and makes Device::TakeShortage true.
[[noreturn]] void FailForMemory(std::string_view message);
// The libraries have many names for a lack of memory. So this is the same if the card is nearly full, and else
// kInternal.
[[noreturn]] void FailInLibrary(std::string_view message);
bool TakeShortage();

// Where the card reaches a range of host memory, which is not empty. Null unless somebody has pinned it.
void* PinnedAddress(const void* data, size_t bytes);

// Grows whenever this thread frees a DeviceMemory.
uint64_t Frees();

}  // namespace tfmini::gpu

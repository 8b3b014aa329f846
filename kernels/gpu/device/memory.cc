#include "kernels/gpu/device/memory.h"

#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

DeviceMemory TryAllocateDevice(size_t bytes) {
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  Check(status, "allocating GPU memory");
  return DeviceMemory(data);
}

DeviceMemory AllocateDevice(size_t bytes) {
  if (DeviceMemory memory = TryAllocateDevice(bytes)) return memory;
  int ordinal = 0;
  size_t free = 0;
  size_t total = 0;
  Check(cudaGetDevice(&ordinal), "asking for the current GPU");
  Check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  Fail(ErrorCode::kResourceExhausted, "gpu:{} is out of memory: {} bytes are needed, but {} of its {} are free",
       ordinal, bytes, free, total);
}

PinnedMemory AllocatePinned(size_t bytes) {
  void* data = nullptr;
  Check(cudaHostAlloc(&data, bytes, cudaHostAllocMapped | cudaHostAllocPortable),
        fmt::format("pinning {} bytes of host memory", bytes));
  return PinnedMemory(data);
}

bool IsPinned(const void* data, size_t bytes) {
  const auto is_pinned = [](const void* address) {
    cudaPointerAttributes attributes{};
    if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess) cudaGetLastError();
    return attributes.type == cudaMemoryTypeHost;
  };
  return is_pinned(data) && is_pinned(static_cast<const char*>(data) + bytes - 1);
}

}  // namespace tfmini::gpu

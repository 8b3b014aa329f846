#include "kernels/gpu/device/memory.h"

#include "kernels/gpu/device/current_device.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {
namespace {

// cuDNN and cuBLAS load code and make buffers as they go, which may take this much.
constexpr size_t kLibraryReserve = size_t{256} << 20;

thread_local uint64_t frees = 0;
thread_local bool had_shortage = false;

}  // namespace

void FreeDeviceMemory::operator()(void* data) const {
  ++frees;
  if (!IsForkedChild()) cudaFree(data);
}

void FreePinnedMemory::operator()(void* data) const {
  if (!IsForkedChild()) cudaFreeHost(data);
}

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
  FailForMemory(fmt::format("gpu:{} is out of memory: {} bytes are needed, but {} of its {} are free", ordinal, bytes,
                            free, total));
}

void FailForMemory(std::string_view message) {
  had_shortage = true;
  Fail(ErrorCode::kResourceExhausted, "{}", message);
}

void FailInLibrary(std::string_view message) {
  size_t free = 0;
  size_t total = 0;
  if (cudaMemGetInfo(&free, &total) == cudaSuccess && free < kLibraryReserve) {
    FailForMemory(fmt::format("{}; the GPU has only {} bytes free", message, free));
  }
  cudaGetLastError();
  Fail(ErrorCode::kInternal, "{}", message);
}

bool TakeShortage() { return std::exchange(had_shortage, false); }

PinnedMemory AllocatePinned(size_t bytes) {
  void* data = nullptr;
  Check(cudaHostAlloc(&data, bytes, cudaHostAllocMapped | cudaHostAllocPortable),
        fmt::format("pinning {} bytes of host memory", bytes));
  return PinnedMemory(data);
}

void* PinnedAddress(const void* data, size_t bytes) {
  const auto address_of = [](const void* host) {
    cudaPointerAttributes attributes{};
    if (cudaPointerGetAttributes(&attributes, host) != cudaSuccess) cudaGetLastError();
    return attributes.type == cudaMemoryTypeHost ? static_cast<char*>(attributes.devicePointer) : nullptr;
  };
  char* first = address_of(data);
  return first != nullptr && address_of(static_cast<const char*>(data) + bytes - 1) == first + bytes - 1 ? first
                                                                                                         : nullptr;
}

uint64_t Frees() { return frees; }

}  // namespace tfmini::gpu

#pragma once

#include <cuda_runtime_api.h>

#include <array>

#include "kernels/gpu/device/memory.h"

namespace tfmini::gpu {

// Copies between host and device through a ring of pinned buffers, so that an upload need not wait for queued work.
class Staging {
 public:
  explicit Staging(cudaStream_t stream) : stream_(stream) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  // Both are done with the host's memory when they return, but for an upload from pinned memory.
  void Upload(const void* from, void* to, size_t bytes);
  void Download(const void* from, void* to, size_t bytes);
  // Waits for such uploads.
  void FinishReadingHost() noexcept;

 private:
  static constexpr size_t kBuffers = 4;
  static constexpr size_t kBufferBytes = size_t{1} << 20;

  // Room that no queued copy uses, for at most kBufferBytes.
  char* Take(size_t bytes);

  cudaStream_t stream_;
  PinnedMemory memory_;
  std::array<cudaEvent_t, kBuffers> drained_ = {};  // Each follows the last copy that used its buffer.
  cudaEvent_t host_read_ = nullptr;                 // Follows the last upload from pinned memory.
  bool reads_host_ = false;
  size_t current_ = 0;
  size_t used_ = 0;
};

}  // namespace tfmini::gpu

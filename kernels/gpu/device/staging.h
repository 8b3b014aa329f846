#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <span>
#include <vector>

#include "core/device.h"
#include "kernels/gpu/device/copies.h"
#include "kernels/gpu/device/event.h"
#include "kernels/gpu/device/memory.h"

namespace tfmini::gpu {

// Copies to, from and within the card. Host memory that is not pinned goes through a ring of pinned buffers, so that an
// upload need not wait for queued work.
class Staging {
 public:
  explicit Staging(cudaStream_t stream) : stream_(stream) {}

  // As Stream::Send. Returns whether it waited for the stream.
  bool Send(std::span<const Transfer> transfers);
  // Waits for the uploads from pinned memory.
  void FinishUploads() noexcept;

 private:
  static constexpr size_t kBuffers = 4;
  static constexpr size_t kBufferBytes = size_t{1} << 20;

  void Upload(const Transfer& transfer);
  void Download(const Transfer& transfer);
  // Both addresses are within the card's reach.
  void Queue(const void* from, void* to, size_t bytes);
  void LaunchQueued();
  void FinishDownloads();
  // Room that no queued copy uses, for at most kBufferBytes.
  char* Take(size_t bytes);

  cudaStream_t stream_;
  PinnedMemory memory_;
  std::array<Event, kBuffers> drained_;  // Each follows the last copy that used its buffer.
  size_t current_ = 0;
  size_t used_ = 0;
  Event host_read_;  // Follows the last upload from pinned memory.
  bool reads_host_ = false;
  Copies queued_;
  std::vector<Copies::One> arrivals_;  // From the ring to where the downloads belong.
};

}  // namespace tfmini::gpu

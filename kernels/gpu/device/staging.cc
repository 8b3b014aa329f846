#include "kernels/gpu/device/staging.h"

#include <algorithm>
#include <cstring>

#include "core/work.h"
#include "kernels/gpu/gpu.h"
#include "kernels/gpu/host.h"

namespace tfmini::gpu {
namespace {

// Staging less than this is quicker than asking where it lies.
constexpr size_t kFewestDirectBytes = 16 << 10;
// Larger copies go to the copy engines.
constexpr size_t kMostKernelBytes = 768 << 10;

// Where the card reaches the host's memory, or null if that needs staging.
void* DirectAddress(const void* host, size_t bytes) {
  return bytes >= kFewestDirectBytes ? PinnedAddress(host, bytes) : nullptr;
}

// One thread copies several times slower than the bus does.
void CopyOnHost(const void* from, void* to, size_t bytes) {
  CheckStop();
  host->parallel_for(static_cast<int64_t>(bytes), 0.25, [&](int64_t begin, int64_t end) {
    std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin, end - begin);
  });
}

}  // namespace

bool Staging::Send(std::span<const Transfer> transfers) {
  // What a failed call left behind.
  queued_.count = 0;
  arrivals_.clear();
  bool downloads = false;
  bool uploads_directly = false;
  for (const Transfer& transfer : transfers) {
    if (transfer.bytes == 0) continue;
    if (transfer.way == Transfer::Way::kWithin) {
      Queue(transfer.from, transfer.to, transfer.bytes);
    } else if (transfer.way == Transfer::Way::kDown) {
      downloads = true;
      Download(transfer);
    } else if (const void* direct = DirectAddress(transfer.from, transfer.bytes)) {
      uploads_directly = true;
      Queue(direct, transfer.to, transfer.bytes);
    } else {
      Upload(transfer);
    }
  }
  LaunchQueued();
  if (downloads) {
    FinishDownloads();
  } else if (uploads_directly) {
    host_read_.Record(stream_);
    reads_host_ = true;
  }
  return downloads;
}

void Staging::FinishUploads() noexcept {
  if (std::exchange(reads_host_, false)) cudaEventSynchronize(host_read_.get());
}

// The card takes each part while the host stages the next.
void Staging::Upload(const Transfer& transfer) {
  for (size_t done = 0; done < transfer.bytes; done += kBufferBytes) {
    const size_t part = std::min(transfer.bytes - done, kBufferBytes);
    char* room = Take(part);
    CopyOnHost(static_cast<const char*>(transfer.from) + done, room, part);
    Queue(room, static_cast<char*>(transfer.to) + done, part);
  }
}

void Staging::Download(const Transfer& transfer) {
  if (void* direct = DirectAddress(transfer.to, transfer.bytes)) return Queue(transfer.from, direct, transfer.bytes);
  for (size_t done = 0; done < transfer.bytes; done += kBufferBytes) {
    const size_t part = std::min(transfer.bytes - done, kBufferBytes);
    char* room = Take(part);
    Queue(static_cast<const char*>(transfer.from) + done, room, part);
    arrivals_.push_back({room, static_cast<char*>(transfer.to) + done, part});
  }
}

void Staging::Queue(const void* from, void* to, size_t bytes) {
  if (bytes > kMostKernelBytes) {
    return Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying to or from the GPU");
  }
  queued_.list[queued_.count++] = {from, to, bytes};
  if (queued_.count == Copies::kMost) LaunchQueued();
}

void Staging::LaunchQueued() {
  if (queued_.count > 0) Check(LaunchCopies(stream_, queued_), "copying to or from the GPU");
  queued_.count = 0;
}

void Staging::FinishDownloads() {
  Check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  reads_host_ = false;
  for (const Copies::One& arrival : arrivals_) CopyOnHost(arrival.from, arrival.to, arrival.bytes);
  arrivals_.clear();
}

char* Staging::Take(size_t bytes) {
  if (!memory_) memory_ = AllocatePinned(kBuffers * kBufferBytes);
  if (used_ + bytes > kBufferBytes) {
    LaunchQueued();
    const size_t next = (current_ + 1) % kBuffers;
    char* const next_start = static_cast<char*>(memory_.get()) + next * kBufferBytes;
    const auto lies_in_next = [&](const Copies::One& arrival) {
      return arrival.from >= next_start && arrival.from < next_start + kBufferBytes;
    };
    if (std::ranges::any_of(arrivals_, lies_in_next)) FinishDownloads();
    drained_[current_].Record(stream_);
    drained_[next].Wait();
    current_ = next;
    used_ = 0;
  }
  char* room = static_cast<char*>(memory_.get()) + current_ * kBufferBytes + used_;
  used_ += (bytes + 63) / 64 * 64;
  return room;
}

}  // namespace tfmini::gpu

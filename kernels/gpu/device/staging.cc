#include "kernels/gpu/device/staging.h"

#include <algorithm>
#include <cstring>

#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {
namespace {

// Staging less than this is quicker than asking where it lies.
constexpr size_t kFewestDirectBytes = 16 << 10;

bool GoesDirectly(const void* host, size_t bytes) { return bytes >= kFewestDirectBytes && IsPinned(host, bytes); }

void Record(cudaEvent_t& event, cudaStream_t stream) {
  if (event == nullptr) Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making a CUDA event");
  Check(cudaEventRecord(event, stream), "recording a CUDA event");
}

}  // namespace

Staging::~Staging() {
  for (cudaEvent_t event : drained_) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  if (host_read_ != nullptr) cudaEventDestroy(host_read_);
}

void Staging::Upload(const void* from, void* to, size_t bytes) {
  if (GoesDirectly(from, bytes)) {
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_), "copying to the GPU");
    Record(host_read_, stream_);
    reads_host_ = true;
    return;
  }
  for (size_t done = 0; done < bytes; done += kBufferBytes) {
    const size_t part = std::min(bytes - done, kBufferBytes);
    char* room = Take(part);
    std::memcpy(room, static_cast<const char*>(from) + done, part);
    Check(cudaMemcpyAsync(static_cast<char*>(to) + done, room, part, cudaMemcpyHostToDevice, stream_),
          "copying to the GPU");
  }
}

void Staging::Download(const void* from, void* to, size_t bytes) {
  // The driver overlaps the parts of a large copy by itself.
  void* room = bytes <= kBufferBytes && !GoesDirectly(to, bytes) ? Take(bytes) : to;
  Check(cudaMemcpyAsync(room, from, bytes, cudaMemcpyDeviceToHost, stream_), "copying from the GPU");
  Check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  reads_host_ = false;
  if (room != to) std::memcpy(to, room, bytes);
}

void Staging::FinishReadingHost() noexcept {
  if (std::exchange(reads_host_, false)) cudaEventSynchronize(host_read_);
}

char* Staging::Take(size_t bytes) {
  if (!memory_) memory_ = AllocatePinned(kBuffers * kBufferBytes);
  if (used_ + bytes > kBufferBytes) {
    Record(drained_[current_], stream_);
    const size_t next = (current_ + 1) % kBuffers;
    if (drained_[next] != nullptr) Check(cudaEventSynchronize(drained_[next]), "waiting for a copy to the GPU");
    current_ = next;
    used_ = 0;
  }
  char* room = static_cast<char*>(memory_.get()) + current_ * kBufferBytes + used_;
  used_ += (bytes + 63) / 64 * 64;
  return room;
}

}  // namespace tfmini::gpu

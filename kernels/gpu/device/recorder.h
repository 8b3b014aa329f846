#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/gpu/device/pool.h"
#include "kernels/gpu/device/staging.h"

namespace tfmini::gpu {

// Makes one stream's CUDA graphs. They are captured on a stream of their own that follows no other, so that the
// caller's stream and CUDA's default one stay usable by other threads meanwhile. It lies in the green context.
class Recorder {
 public:
  Recorder(Stream& owner, cudaStream_t stream, Staging& staging);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // As Stream::Record.
  std::unique_ptr<Recording> Record(FunctionRef<void()> work);
  bool is_recording() const { return is_recording_; }

  // These take the place of the stream's own while it records.
  cudaStream_t NextLaunch();
  Tensor Allocate(DType dtype, const Shape& shape) { return working_memory_.Allocate(dtype, shape); }
  void Send(std::span<const Transfer> transfers);
  [[noreturn]] static void RefuseToWait();

  // Device memory that kernels free between these two calls outdates every recording.
  void StartWatching();
  void StopWatching();
  void Outdate() { ++generation_; }

  // The outputs of the last replay have been copied out.
  void NoteSent() { holds_outputs_ = false; }
  // Gives the recordings' memory back, which outdates them. Returns whether there was any to give.
  bool GiveBack();

 private:
  class Graph;

  uint64_t generation() const { return generation_ + Frees() - frees_before_; }

  Stream& owner_;
  cudaStream_t stream_;
  Staging& staging_;
  cudaStream_t capturing_ = nullptr;
  Pool working_memory_;  // One replay is over before the next starts, so they share it.
  Pool uploaded_memory_;
  std::vector<Tensor> uploads_;  // Those of the recording that is being made.
  size_t uploaded_bytes_ = 0;
  size_t launches_ = 0;
  bool is_recording_ = false;
  bool holds_outputs_ = false;
  uint64_t generation_ = 0;
  uint64_t frees_before_ = 0;
};

}  // namespace tfmini::gpu

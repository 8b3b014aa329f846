#pragma once

#include "kernels/gpu/device/current_device.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

// A CUDA event that is made when it is first recorded.
class Event {
 public:
  Event() = default;
  explicit Event(unsigned flags) : flags_(flags) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    if (event_ != nullptr && !IsForkedChild()) cudaEventDestroy(event_);
  }

  cudaEvent_t get() const { return event_; }

  void Record(cudaStream_t stream) {
    if (event_ == nullptr) Check(cudaEventCreateWithFlags(&event_, flags_), "making a CUDA event");
    Check(cudaEventRecord(event_, stream), "recording a CUDA event");
  }

  void Wait() const {
    if (event_ != nullptr) Check(cudaEventSynchronize(event_), "waiting for the GPU");
  }

 private:
  unsigned flags_ = cudaEventDisableTiming;
  cudaEvent_t event_ = nullptr;
};

}  // namespace tfmini::gpu

#include "kernels/gpu/device/fence.h"

#include "kernels/gpu/device/event.h"

namespace tfmini::gpu {
namespace {

class EventFence final : public Fence {
 public:
  EventFence(int ordinal, cudaStream_t stream) : ordinal_(ordinal) { event_.Record(stream); }

  bool IsPassed() const override {
    const CurrentDevice current(ordinal_);
    current.Require();
    const cudaError_t status = cudaEventQuery(event_.get());
    if (status != cudaErrorNotReady) Check(status, "asking whether the GPU is done");
    return status == cudaSuccess;
  }

  void Wait() const override {
    const CurrentDevice current(ordinal_);
    current.Require();
    event_.Wait();
  }

  void Precede(void* stream) const override {
    if (IsPassed()) return;  // Then the stream may also be one that is being captured.
    const CurrentDevice current(ordinal_);
    Check(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), event_.get()), "making a CUDA stream wait");
  }

 private:
  int ordinal_;
  Event event_;
};

}  // namespace

std::shared_ptr<const Fence> NewFence(int ordinal, cudaStream_t stream) {
  return std::make_shared<EventFence>(ordinal, stream);
}

}  // namespace tfmini::gpu

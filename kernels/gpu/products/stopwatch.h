#pragma once

#include "core/function_ref.h"
#include "kernels/gpu/device/event.h"

namespace tfmini::gpu {

// Times work on a stream that is not being captured, as it would run in a graph: with no wait for the host.
class Stopwatch {
 public:
  explicit Stopwatch(cudaStream_t stream) : stream_(stream) {}

  // The microseconds of what one call of `queue` queues. It is called several times.
  double Time(FunctionRef<void()> queue);

  // The microseconds of all the work that was timed.
  double total() const { return total_; }

 private:
  void Queue(FunctionRef<void()> queue, int repeats);
  double Elapsed();

  cudaStream_t stream_;
  Event start_{cudaEventDefault};
  Event end_{cudaEventDefault};
  double total_ = 0;
};

}  // namespace tfmini::gpu

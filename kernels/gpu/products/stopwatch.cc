#include "kernels/gpu/products/stopwatch.h"

#include <algorithm>
#include <chrono>

#include "kernels/gpu/products/delay.h"

namespace tfmini::gpu {
namespace {

// In microseconds. Events are too coarse for less than the first.
constexpr double kLongEnough = 100;
constexpr double kLongestDelay = 500;
constexpr int kMostRepeats = 10;

}  // namespace

Stopwatch::Stopwatch(cudaStream_t stream) : stream_(stream), start_(MakeEvent()), end_(MakeEvent()) {}

double Stopwatch::Time(FunctionRef<void()> queue) {
  queue();  // The first call may load code.
  const auto before = std::chrono::steady_clock::now();
  Queue(queue, 1);
  const std::chrono::duration<double, std::micro> queueing = std::chrono::steady_clock::now() - before;
  const double once = Elapsed();
  if (once >= 2 * kLongEnough + queueing.count()) return once;

  // The card waits while the host queues the repeats.
  const int repeats =
      std::clamp(static_cast<int>(kLongEnough / std::max(once - queueing.count(), 1.0)), 3, kMostRepeats);
  Check(LaunchDelay(stream_, std::min(queueing.count() * repeats, kLongestDelay)), "launching a delay");
  queue();
  Queue(queue, repeats);
  return Elapsed() / repeats;
}

Stopwatch::Event Stopwatch::MakeEvent() {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreate(&event), "making an event");
  return {event, cudaEventDestroy};
}

void Stopwatch::Queue(FunctionRef<void()> queue, int repeats) {
  Check(cudaEventRecord(start_.get(), stream_), "recording an event");
  for (int i = 0; i < repeats; ++i) queue();
  Check(cudaEventRecord(end_.get(), stream_), "recording an event");
}

double Stopwatch::Elapsed() {
  Check(cudaEventSynchronize(end_.get()), "timing a kernel");
  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()), "timing a kernel");
  total_ += 1000.0 * milliseconds;
  return 1000.0 * milliseconds;
}

}  // namespace tfmini::gpu

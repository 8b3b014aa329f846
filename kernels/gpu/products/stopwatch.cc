#include "kernels/gpu/products/stopwatch.h"

#include <algorithm>
#include <chrono>

#include "kernels/gpu/device/pause.h"

namespace tfmini::gpu {
namespace {

// In microseconds. Events are too coarse for less than the first.
constexpr double kLongEnough = 100;
constexpr double kLongestPause = 1000;
constexpr int kMostRepeats = 10;

}  // namespace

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
  const double pause = std::min(1.25 * queueing.count() * (repeats + 1), kLongestPause);
  Check(LaunchPause(stream_, static_cast<unsigned>(pause)), "launching a pause");
  queue();
  Queue(queue, repeats);
  return Elapsed() / repeats;
}

void Stopwatch::Queue(FunctionRef<void()> queue, int repeats) {
  start_.Record(stream_);
  for (int i = 0; i < repeats; ++i) queue();
  end_.Record(stream_);
}

double Stopwatch::Elapsed() {
  end_.Wait();
  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()), "timing a kernel");
  total_ += 1000.0 * milliseconds;
  return 1000.0 * milliseconds;
}

}  // namespace tfmini::gpu

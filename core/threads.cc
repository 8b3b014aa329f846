#include "core/threads.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#include "core/pool.h"
#include "core/work.h"

namespace tfmini {
namespace {

constinit thread_local int max_threads = 1;
constinit thread_local int thread_index = 0;

void RunShare(int index, int64_t begin, int64_t end, FunctionRef<void(int64_t, int64_t)> body) {
  struct Restorer {
    ~Restorer() { thread_index = outer; }
    int outer;
  };
  const Restorer restorer{std::exchange(thread_index, index)};
  body(begin, end);
}

}  // namespace

ScopedThreads::ScopedThreads(int threads) : previous_(std::exchange(max_threads, threads)) {}

ScopedThreads::~ScopedThreads() { max_threads = previous_; }

int MaxThreads() { return max_threads; }

int64_t ThreadsFor(double cycles) {
  return static_cast<int64_t>(std::clamp<double>(cycles / kMinCyclesPerThread, 1, max_threads));
}

int ThreadIndex() { return thread_index; }

void ParallelFor(int64_t count, double cost, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  const double cycles = static_cast<double>(count) * cost;
  if (count == 1 || !(cycles >= 2 * kMinCyclesPerThread)) return RunShare(0, 0, count, body);
  const auto in_slices = [cost, body](int64_t begin, int64_t end) { ForEachSlice(begin, end, cost, 1, body); };
  const int64_t shares = std::min(ThreadsFor(cycles), count);
  if (shares == 1) return RunShare(0, 0, count, in_slices);
  std::mutex mutex;
  std::exception_ptr error;
  int failed_share = kMaxThreads;
  RunParts(static_cast<int>(shares), [&, in_slices, count, shares, work = Work::Current()](int share) {
    const auto start = [&](int64_t i) { return count / shares * i + std::min(i, count % shares); };
    const ScopedWork joined(work);
    const ScopedThreads alone(1);
    try {
      RunShare(share, start(share), start(share + 1), in_slices);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (share < failed_share) {
        failed_share = share;
        error = std::current_exception();
      }
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace tfmini

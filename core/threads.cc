#include "core/threads.h"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <fstream>
#include <utility>

#include "core/work.h"
#include "core/workers.h"

namespace tfmini {
namespace {

constexpr int kUnchanged = 0;

// OpenMP does not count a region of one thread as parallel, and a host may call us from a region of its own.
thread_local int thread_index = -1;

// Inside another loop, the body is still thread 0 of its own.
void RunAlone(int64_t count, FunctionRef<void(int64_t, int64_t)> body) {
  struct Restorer {
    ~Restorer() { thread_index = outer; }
    int outer;
  };
  const Restorer restorer{std::exchange(thread_index, -1)};
  body(0, count);
}

// The whole processors that a container's CPU quota amounts to, under either version of cgroups; 0 without a quota.
// Threads beyond it would spend the quota on spinning.
int64_t QuotaInProcessors() {
  int64_t quota = 0;
  int64_t period = 0;
  const auto open = [](const char* path) {
    std::ifstream file(path);
    file.imbue(std::locale::classic());
    return file;
  };
  if (!(open("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    open("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    open("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::max<int64_t>(quota / period, 1) : 0;
}

}  // namespace

int AvailableProcessors() {
  static const int64_t quota = QuotaInProcessors();
  const int processors = omp_get_num_procs();
  return quota > 0 && quota < processors ? static_cast<int>(quota) : processors;
}

ScopedThreads::ScopedThreads(int threads) : previous_(omp_get_max_threads()) {
  if (WorkersWereLostInFork()) threads = 1;
  if (threads == previous_) {
    previous_ = kUnchanged;
  } else {
    omp_set_num_threads(threads);
  }
}

ScopedThreads::~ScopedThreads() {
  if (previous_ != kUnchanged) omp_set_num_threads(previous_);
}

int MaxThreads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

int ThreadIndex() { return std::max(thread_index, 0); }

void ParallelFor(int64_t count, double cost, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  const double worthwhile =
      std::min(static_cast<double>(count) * cost / kMinCyclesPerThread, static_cast<double>(count));
  if (worthwhile < 2) return RunAlone(count, body);
  const auto in_slices = [&](int64_t begin, int64_t end) { ForEachSlice(begin, end, cost, 1, body); };
  if (MaxThreads() == 1) return RunAlone(count, in_slices);
  std::exception_ptr error;
  int64_t error_part = count;
  RunOnEveryThread([&](int part, int threads) {
    const auto parts = static_cast<int64_t>(std::min<double>(threads, worthwhile));
    const auto start = [&](int64_t i) { return count / parts * i + std::min(i, count % parts); };
    thread_index = part;
    try {
      if (part < parts) in_slices(start(part), start(part + 1));
    } catch (...) {
#pragma omp critical(tfmini_parallel_for)
      if (part < error_part) {
        error_part = part;
        error = std::current_exception();
      }
    }
    thread_index = -1;
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace tfmini

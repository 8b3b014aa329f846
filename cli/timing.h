// --benchmark and --profile.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

class Stopwatch {
 public:
  double ms() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// The most memory that this process has had resident, in MiB.
double PeakRssMb();

// Copies in pinned memory, but for strings.
std::vector<Tensor> Pinned(std::vector<Tensor> tensors);

struct Benchmark {
  int runs = 0;
  double load_ms = 0;
  double first_run_ms = 0;
  double median_ms = 0;
  double min_ms = 0;
  double peak_rss_mb = 0;
};

// Warms up and times `runs` runs, from pinned feeds if the call uses a GPU. The load and the first run are the caller's
// to fill in.
Benchmark TimeRuns(Call& call, std::vector<Tensor> feeds, int runs);

struct OpTime {
  std::string op;
  std::string backend;
  int64_t calls = 0;
  double total_ms = 0;
  double device_ms = 0;
};

// The slowest first. A step that holds others, such as a loop, counts without them.
std::vector<OpTime> TimeByOp(const std::vector<StepInfo>& steps, std::vector<StepEvent> events);

}  // namespace tfmini::cli

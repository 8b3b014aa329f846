#include "cli/timing.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "tfmini/io.h"

namespace tfmini::cli {
namespace {

constexpr int kMaxWarmUpRuns = 5;
constexpr double kMaxWarmUpMs = 500;

}  // namespace

// getrusage will not do: its peak survives exec, so it can be that of the program that started this one.
double PeakRssMb() {
  constexpr std::string_view kField = "VmHWM:";
  try {
    const std::string status = ReadBytes("/proc/self/status");
    const size_t field = status.find(kField);
    return field == std::string::npos ? 0 : std::strtod(&status[field + kField.size()], nullptr) / 1024;
  } catch (const Error&) {
    return 0;
  }
}

std::vector<Tensor> Pinned(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (tensor.dtype() == DType::kString) continue;
    Tensor pinned = PinnedTensor(tensor.dtype(), tensor.shape());
    std::memcpy(pinned.raw_data(), tensor.raw_data(), tensor.byte_size());
    tensor = std::move(pinned);
  }
  return tensors;
}

Benchmark TimeRuns(Call& call, std::vector<Tensor> feeds, int runs) {
  if (std::ranges::count(call.Explain(), "gpu", &StepInfo::backend) > 0) feeds = Pinned(std::move(feeds));
  std::vector<Tensor> results;
  const Stopwatch warm_up;
  for (int i = 0; i < kMaxWarmUpRuns && warm_up.ms() < kMaxWarmUpMs; ++i) call.Run(feeds, results);
  std::vector<double> times(runs);
  for (double& time : times) {
    const Stopwatch run;
    call.Run(feeds, results);
    time = run.ms();
  }
  std::ranges::sort(times);
  return {.runs = runs,
          .median_ms = (times[(runs - 1) / 2] + times[runs / 2]) / 2,
          .min_ms = times[0],
          .peak_rss_mb = PeakRssMb()};
}

std::vector<OpTime> TimeByOp(const std::vector<StepInfo>& steps, std::vector<StepEvent> events) {
  std::ranges::sort(events, {}, [](const StepEvent& event) { return std::pair(event.start_us, -event.duration_us); });
  std::map<std::pair<std::string, std::string>, OpTime> totals;
  struct Running {
    double end_us;
    OpTime* total;
  };
  std::vector<Running> running;
  for (const StepEvent& event : events) {
    const StepInfo& step = steps.at(event.step);
    OpTime& total = totals.try_emplace({step.op, step.backend}, OpTime{step.op, step.backend}).first->second;
    ++total.calls;
    total.total_ms += event.duration_us / 1000;
    total.device_ms += event.device_us / 1000;
    // The midpoint is safe from rounding where one step ends as the next starts.
    while (!running.empty() && running.back().end_us <= event.start_us + event.duration_us / 2) running.pop_back();
    if (!running.empty()) running.back().total->total_ms -= event.duration_us / 1000;
    running.push_back({event.start_us + event.duration_us, &total});
  }
  std::vector<OpTime> sorted;
  for (auto& entry : totals) sorted.push_back(std::move(entry.second));
  std::ranges::sort(sorted, std::greater(), &OpTime::total_ms);
  return sorted;
}

}  // namespace tfmini::cli

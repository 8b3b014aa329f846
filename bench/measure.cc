#include "bench/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "cli/text.h"
#include "cli/timing.h"
#include "tfmini/io.h"

namespace tfmini::bench {
namespace {

// A GPU tunes and captures its work over the first runs.
constexpr int kWarmUpRunsOnGpu = 10;
constexpr int kWarmUpRunsOnCpu = 2;
constexpr double kWarmUpShare = 0.2;
constexpr int kLeastTimedRuns = 5;
// Only the latest times are kept, so that they add little to the peak memory.
constexpr size_t kMaxSamples = 1 << 15;

Figures TimeCalls(Call& call, const std::vector<Tensor>& feeds, std::vector<Tensor>& results, int least_runs,
                  double least_seconds) {
  std::vector<float> samples;
  samples.reserve(kMaxSamples);
  int64_t runs = 0;
  double seconds = 0;
  for (; runs < least_runs || seconds < least_seconds; ++runs) {
    const cli::Stopwatch run;
    call.Run(feeds, results);
    const double ms = run.ms();
    seconds += ms / 1000;
    (samples.size() < kMaxSamples ? samples.emplace_back() : samples[runs % kMaxSamples]) = static_cast<float>(ms);
  }
  std::ranges::sort(samples);
  const auto quantile = [&samples](double share) -> double {
    return samples[static_cast<size_t>(std::ceil(share * static_cast<double>(samples.size()))) - 1];
  };
  return {{"runs", static_cast<double>(runs)},
          {"seconds", seconds},
          {"p50_ms", quantile(0.5)},
          {"p99_ms", quantile(0.99)},
          {"spread", (quantile(0.75) - quantile(0.25)) / quantile(0.5)}};
}

std::string StepTable(const std::vector<StepInfo>& steps, const std::vector<StepEvent>& events) {
  struct Total {
    int64_t calls = 0;
    double host_us = 0;
    double device_us = 0;
  };
  std::map<size_t, Total> totals;
  for (const StepEvent& event : events) {
    Total& total = totals[event.step];
    total = {total.calls + 1, total.host_us + event.duration_us, total.device_us + event.device_us};
  }
  std::string table;
  for (const auto& [index, total] : totals) {
    const StepInfo& step = steps.at(index);
    table += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{:.2f}\t{:.2f}\n", index, cli::Escaped(step.op), step.backend,
                         cli::Escaped(step.kernel), step.nodes.empty() ? "" : cli::Escaped(step.nodes[0]), total.calls,
                         total.host_us, total.device_us);
  }
  return table;
}

double FreeGpuMb(const std::string& device) {
  const size_t ordinal = device.starts_with("gpu:") ? std::stoul(device.substr(4)) : 0;
  return static_cast<double>(ListDevices().gpus.at(ordinal).free_bytes) / (1 << 20);
}

}  // namespace

std::vector<std::string> NamesOf(const NamedTensors& tensors) {
  std::vector<std::string> names;
  for (const auto& entry : tensors) names.push_back(entry.first);
  return names;
}

std::vector<Tensor> ValuesOf(const NamedTensors& tensors) {
  std::vector<Tensor> values;
  for (const auto& entry : tensors) values.push_back(entry.second);
  return values;
}

Call LoadCall(const cli::Options& options, const NamedTensors& feeds) {
  Session session(Model::Load(options.model, options.load), options.session);
  for (const std::string& node : options.inits) session.Run(feeds, {}, {node});
  return session.Prepare(NamesOf(feeds), options.outputs);
}

Figures Measure(const Job& job) {
  const cli::Options options = ParseRunOptions(job.arguments);
  NamedTensors named = ReadNpz(job.feeds);
  std::vector<Tensor> feeds = ValuesOf(named);
  std::vector<Tensor> results;

  const cli::Stopwatch start;
  std::optional<Call> call = LoadCall(options, named);
  const double load_ms = start.ms();
  call->Run(feeds, results);
  const double first_run_ms = start.ms() - load_ms;

  named.clear();
  const bool on_gpu =
      options.session.device != "cpu" && std::ranges::count(call->Explain(), "gpu", &StepInfo::backend) > 0;
  if (on_gpu) feeds = cli::Pinned(std::move(feeds));
  TimeCalls(*call, feeds, results, on_gpu ? kWarmUpRunsOnGpu : kWarmUpRunsOnCpu, kWarmUpShare * job.seconds);
  Figures figures = options.benchmark_runs > 0 ? TimeCalls(*call, feeds, results, options.benchmark_runs, 0)
                                               : TimeCalls(*call, feeds, results, kLeastTimedRuns, job.seconds);
  figures.insert({{"load_ms", load_ms}, {"first_run_ms", first_run_ms}, {"peak_rss_mb", cli::PeakRssMb()}});
  const double free_mb = on_gpu ? FreeGpuMb(options.session.device) : 0;

  if (!options.save.empty()) {
    NamedTensors outputs;
    for (const Tensor& result : results) outputs.emplace_back(std::to_string(outputs.size()), result);
    WriteNpz(options.save, outputs);
  }
  if (on_gpu || !options.profile.empty()) {
    call->Profile(feeds);  // The first sets up the timers.
    const std::vector<StepEvent> events = call->Profile(feeds);
    if (!options.profile.empty()) WriteBytes(options.profile, StepTable(call->Explain(), events));
    if (on_gpu) {
      for (const StepEvent& event : events) figures["device_ms"] += event.device_us / 1000;
      // Asking before the load would start CUDA outside the time of the load.
      call.reset();
      figures["gpu_mb"] = FreeGpuMb(options.session.device) - free_mb;
    }
  }
  return figures;
}

}  // namespace tfmini::bench

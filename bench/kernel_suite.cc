// Single ops on each back end. A row's time is that of the op's step, without the call around it or any copy.
#include "bench/kernel_cases.h"
#include "bench/rows.h"
#include "bench/suites.h"
#include "core/errors.h"
#include "registry/ops/ids.h"

namespace tfmini::bench {
namespace {

constexpr int kWarmUpCalls = 3;
// The copies around a step can take a hundred times as long as the step, so its time cannot set the count.
constexpr int kIterationsOnGpu = 50;

struct BackendChoice {
  const char* name;
  std::vector<std::string> others;  // Which are disabled.
};

class Trial {
 public:
  Trial(const KernelCase& kernel, const SessionOptions& options) : Trial(kernel.build(), options) {}

  // Before any run, the first choice.
  std::string KernelName() const {
    std::string name;
    for (const StepInfo& step : call_.Explain()) {
      if (!IsCopy(step)) name += fmt::format("{}{}: {}", name.empty() ? "" : "; ", step.backend, step.kernel);
    }
    return name;
  }

  void Time(benchmark::State& state, double flops) {
    std::vector<Tensor> results;
    for (int i = 0; i < kWarmUpCalls; ++i) call_.Run(feeds_, results);
    const std::vector<StepInfo> steps = call_.Explain();
    while (state.KeepRunning()) {
      double us = 0;
      for (const StepEvent& event : call_.Profile(feeds_)) {
        const StepInfo& step = steps[event.step];
        if (!IsCopy(step)) us += step.backend == "gpu" ? event.device_us : event.duration_us;
      }
      state.SetIterationTime(us / 1e6);
    }
    state.SetLabel(KernelName());
    size_t bytes = results[0].byte_size();
    for (const Tensor& feed : feeds_) bytes += feed.byte_size();
    state.counters[flops > 0 ? "flops_per_second" : "bytes_per_second"] = {
        flops > 0 ? flops : static_cast<double>(bytes), benchmark::Counter::kIsIterationInvariantRate};
  }

 private:
  Trial(const SeededModel& model, const SessionOptions& options)
      : feeds_(ValuesOf(model.feeds)),
        call_(Session(model.graph.Load(), options).Prepare(NamesOf(model.feeds), model.fetches)) {}

  static bool IsCopy(const StepInfo& step) {
    return step.op == op::kCopyToDevice.name || step.op == op::kCopyToHost.name;
  }

  std::vector<Tensor> feeds_;
  Call call_;
};

void AddKernelRow(const KernelCase& kernel, const char* backend, const Setting& setting,
                  const SessionOptions& session) {
  auto* row = AddRow(fmt::format("{}/{}/{}", kernel.name, backend, setting.Name()),
                     [=](benchmark::State& state) { Trial(kernel, session).Time(state, kernel.flops); });
  row->Unit(benchmark::kMicrosecond);
  if (session.device != "cpu") row->Iterations(kIterationsOnGpu);
}

// A back end that leaves the op to the plain kernel gets no row.
void AddHostRows(const KernelCase& kernel, const Setting& setting, const SessionOptions& session) {
  const BackendChoice backends[] = {{"plain", {"tuned", "mkl"}}, {"tuned", {"mkl"}}, {"mkl", {"tuned"}}};
  std::string plain;
  for (const BackendChoice& backend : backends) {
    SessionOptions options = session;
    options.disable = options.disable + backend.others;
    const std::string chosen = Trial(kernel, options).KernelName();
    if (chosen == plain) continue;
    if (plain.empty()) plain = chosen;
    AddKernelRow(kernel, backend.name, setting, options);
  }
}

}  // namespace

void AddKernelSuite(const Options& options) {
  for (const KernelCase& kernel : KernelCases()) {
    for (const Setting& setting : options.settings) {
      const SessionOptions session = setting.ForSession();
      session.device == "cpu" ? AddHostRows(kernel, setting, session) : AddKernelRow(kernel, "gpu", setting, session);
    }
  }
}

}  // namespace tfmini::bench

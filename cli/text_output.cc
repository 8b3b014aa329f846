#include "cli/text_output.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/model_text.h"
#include "cli/plan_dot.h"
#include "cli/tensor_text.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

std::string DevicesText(const DeviceReport& report) {
  Table table;
  for (const GpuInfo& gpu : report.gpus) {
    table.push_back(
        {fmt::format("gpu:{}", gpu.ordinal), fmt::format("{}, {}, {} of {} MiB free", gpu.name, gpu.architecture,
                                                         gpu.free_bytes >> 20, gpu.total_bytes >> 20)});
  }
  const std::pair<const char*, const std::string&> versions[] = {
      {"driver", report.driver}, {"CUDA", report.cuda}, {"cuDNN", report.cudnn}, {"cuBLAS", report.cublas}};
  for (const auto& [part, version] : versions) {
    if (!version.empty()) table.push_back({part, version});
  }
  const std::string heading =
      report.gpus.empty() ? "No GPU: " + Escaped(report.problem) : Counted(std::ssize(report.gpus), "GPU");
  return heading + "\n" + TableText(table);
}

std::string PlanText(const std::vector<StepInfo>& steps) {
  Table table = {{"step", "op", "on", "kernel", "nodes"}};
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepInfo& step = steps[i];
    table.push_back({std::to_string(i), std::string(2 * std::clamp(step.loop_depth, 0, 8), ' ') + step.op, step.backend,
                     step.kernel, Joined(step.nodes, ", ")});
    for (const std::string& reason : step.declined) table.push_back({"", "", "", "", "declined: " + reason});
  }
  return fmt::format("Plan of {}\n{}", Counted(std::ssize(steps), "step"), TableText(table, "r"));
}

std::string BenchmarkText(const Benchmark& timed) {
  const auto ms = [](double value) { return fmt::format("{:.3f}", value); };
  const Table table = {{"load", ms(timed.load_ms), "ms"},
                       {"first run", ms(timed.first_run_ms), "ms"},
                       {"median", ms(timed.median_ms), "ms"},
                       {"fastest", ms(timed.min_ms), "ms"},
                       {"peak memory", fmt::format("{:.1f}", timed.peak_rss_mb), "MB"}};
  return fmt::format("Benchmark of {}\n{}", Counted(timed.runs, "run"), TableText(table, "lr"));
}

std::string ProfileText(const std::vector<OpTime>& times, const std::string& trace) {
  double total_ms = 0;
  double device_ms = 0;
  for (const OpTime& time : times) {
    total_ms += time.total_ms;
    device_ms += time.device_ms;
  }
  Table table = {{"op", "on", "calls", "ms", "share"}};
  if (device_ms > 0) table[0].emplace_back("device ms");
  for (const OpTime& time : times) {
    table.push_back({time.op, time.backend, std::to_string(time.calls), fmt::format("{:.3f}", time.total_ms),
                     fmt::format("{:.1f}%", total_ms > 0 ? 100 * time.total_ms / total_ms : 0)});
    if (device_ms > 0) table.back().push_back(fmt::format("{:.3f}", time.device_ms));
  }
  const std::string on_device = device_ms > 0 ? fmt::format(" and {:.3f} on the device", device_ms) : "";
  return fmt::format("Time by op, {:.3f} ms in all{}; the trace is in {}\n{}", total_ms, on_device, Escaped(trace),
                     TableText(table, "llrrrr"));
}

std::string FilesText(const std::vector<FileReport>& files) {
  using enum FileReport::Status;
  const auto count = [&files](FileReport::Status status) {
    return std::ranges::count(files, status, &FileReport::status);
  };
  std::string text;
  for (const FileReport& file : files) {
    if (!file.rankings.empty()) text += fmt::format("{}: {}\n", Escaped(file.input), RankingText(file.rankings));
  }
  return text + fmt::format("{}: {} done, {} skipped, {} failed\n", Counted(std::ssize(files), "file"), count(kDone),
                            count(kSkipped), count(kFailed));
}

// All but a drawing of the plan.
std::string ReportText(const Outcome& outcome) {
  std::vector<std::string> sections;
  if (outcome.devices) sections.push_back(DevicesText(*outcome.devices));
  if (outcome.model) sections.push_back(ModelText(*outcome.model));
  if (outcome.tensors) sections.push_back(TensorsText(*outcome.tensors));
  if (!outcome.frozen.empty()) sections.push_back(fmt::format("Wrote {}\n", Escaped(outcome.frozen)));
  if (outcome.steps && !outcome.draws_plan) sections.push_back(PlanText(*outcome.steps));
  if (!outcome.rankings.empty()) sections.push_back(RankingText(outcome.rankings));
  if (!outcome.comparisons.empty()) sections.push_back(ComparisonText(outcome.comparisons));
  if (outcome.outputs && outcome.rankings.empty() && outcome.comparisons.empty() && outcome.saved.empty() &&
      outcome.pictures.empty() && !outcome.draws_plan && !outcome.failure) {
    for (const auto& [name, tensor] : *outcome.outputs) sections.push_back(TensorText(name, tensor));
  }
  if (outcome.files) sections.push_back(FilesText(*outcome.files));
  if (!outcome.trace.empty()) sections.push_back(ProfileText(outcome.profile, outcome.trace));
  if (outcome.benchmark) sections.push_back(BenchmarkText(*outcome.benchmark));
  return Joined(sections, "\n");
}

// `place` starts each warning and the error.
std::string MessagesText(const std::vector<Message>& messages, const std::optional<Failure>& failure,
                         const std::string& place) {
  std::string text;
  for (const Message& message : messages) {
    text += message.kind == Message::Kind::kWarning ? "warning: " + Escaped(place + message.text)
                                                    : Escaped(message.text, "\n\t");
    if (!text.ends_with('\n')) text += '\n';
  }
  if (failure) text += fmt::format("error: {}\n", Escaped(place + failure->message));
  return text;
}

}  // namespace

std::string OutcomeText(const Outcome& outcome) {
  if (!outcome.draws_plan) return ReportText(outcome) + Escaped(outcome.dump, "\n");
  return outcome.steps ? PlanDot(*outcome.steps) : "";
}

std::string DiagnosticsText(const Outcome& outcome) {
  const bool is_usage = outcome.failure && !outcome.failure->code;
  return (outcome.draws_plan ? ReportText(outcome) : "") + MessagesText(outcome.messages, outcome.failure, "") +
         (is_usage ? "tfmini-run --help lists the options.\n" : "");
}

std::string FileDiagnosticsText(const FileReport& file) {
  return MessagesText(file.messages, file.failure, fmt::format("'{}': ", file.input));
}

}  // namespace tfmini::cli

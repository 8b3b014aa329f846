// Whole models.
#include <algorithm>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>

#include "bench/models/answers.h"
#include "bench/models/catalog.h"
#include "bench/rows.h"
#include "bench/scratch.h"
#include "bench/suites.h"
#include "bench/worker.h"
#include "bench/workload.h"
#include "core/errors.h"
#include "tfmini/io.h"

namespace tfmini::bench {
namespace {

using WorkloadSource = std::function<Workload&()>;

void AppendSteps(const std::string& path, const std::string& row, const std::string& table) {
  std::ofstream file(path, std::ios::app);
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) file << row << '\t' << line << '\n';
  if (!file.flush()) Fail(ErrorCode::kIo, "cannot write '{}'", path);
}

Figures MeasureRow(const Options& options, const std::string& row, Workload& workload, int64_t batch, Job job) {
  const std::string outputs = ScratchPath("outputs.npz");
  const std::string steps = ScratchPath("steps.tsv");
  if (options.check) job.arguments.push_back("--save=" + outputs);
  if (!options.steps.empty()) job.arguments.push_back("--profile=" + steps);
  Figures figures = options.in_process ? Measure(job) : MeasureInWorker(job);
  figures["items_per_second"] = figures["runs"] * static_cast<double>(batch) / figures["seconds"];
  if (options.in_process) {
    for (const char* name : {"load_ms", "first_run_ms", "peak_rss_mb"}) figures.erase(name);
  }
  if (options.check) figures["error"] = RelativeError(ValuesOf(ReadNpz(outputs)), workload.Reference(batch));
  if (!options.steps.empty()) AppendSteps(options.steps, row, ReadBytes(steps));
  return figures;
}

void AddModelRows(const Options& options, const std::string& model, const std::vector<int32_t>& batches,
                  const WorkloadSource& source) {
  for (const int32_t batch : batches) {
    for (const Setting& setting : options.settings) {
      const std::string row = fmt::format("{}/batch:{}/{}", model, batch, setting.Name());
      AddMeasuredRow(row, [=, &options](int64_t runs) {
        Workload& workload = source();
        return MeasureRow(options, row, workload, batch, workload.MakeJob(batch, setting, runs, options.seconds));
      });
    }
  }
}

// The model is built once, when its first row runs.
void AddBuiltIn(const Options& options, const std::string& name, const std::vector<int32_t>& batches,
                bool first_fetch_only) {
  AddModelRows(options, name, batches, [=, workload = std::make_shared<std::optional<Workload>>()]() -> Workload& {
    if (workload->has_value()) return **workload;
    SeededModel model = BuiltIn(name, std::ranges::max(batches));
    if (first_fetch_only) model.fetches.resize(1);
    return workload->emplace(model, ScratchPath(name + ".pb"));
  });
}

}  // namespace

void AddModelSuite(const Options& options) {
  const auto batches_or = [&options](int64_t batch) {
    return options.batches.empty() ? std::vector{static_cast<int32_t>(batch)} : options.batches;
  };
  for (const std::string& name : options.models) AddBuiltIn(options, name, batches_or(1), /*first_fetch_only=*/false);
  if (options.file.empty()) return;
  const auto workload = std::make_shared<Workload>(options.file);
  AddModelRows(options, ParseRunOptions(options.file).model, batches_or(workload->batch()),
               [workload]() -> Workload& { return *workload; });
}

void AddGpuSuite(const Options& options) {
  const std::pair<const char*, std::vector<int32_t>> table[] = {
      {"resnet50", {1, 32}}, {"mobilenet_v2", {1}}, {"bert_base", {1}}, {"lstm_cudnn", {1, 64}}, {"lstm_dynamic", {1}}};
  for (const auto& [name, batches] : table) AddBuiltIn(options, name, batches, /*first_fetch_only=*/true);
}

}  // namespace tfmini::bench

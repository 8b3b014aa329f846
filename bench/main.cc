#include <cstdio>

#include "bench/machine.h"
#include "bench/models/catalog.h"
#include "bench/rows.h"
#include "bench/suites.h"
#include "bench/worker.h"
#include "bench/workload.h"
#include "cli/errors.h"
#include "cli/text.h"
#include "tfmini/io.h"

namespace tfmini::bench {
namespace {

bool RunSuite(const Options& options) {
  StartBenchmarks(options.benchmark);
  DescribeMachine(options.settings);
  if (!options.steps.empty()) WriteBytes(options.steps, fmt::format("benchmark\t{}\n", kStepColumns));
  if (options.suite == "models") AddModelSuite(options);
  if (options.suite == "gpu") AddGpuSuite(options);
  if (options.suite == "kernels") AddKernelSuite(options);
  if (options.suite == "scaling") AddScalingSuite(options);
  return RunRows();
}

int Main(std::span<const char* const> arguments) {
  if (arguments.size() > 1 && arguments[1] == kWorkerFlag) {
    ServeAsWorker({arguments.begin() + 2, arguments.end()});
    return 0;
  }
  const Options options = ParseOptions(arguments);
  if (!options.reply.empty()) return std::fputs(options.reply.c_str(), stdout) < 0 ? 1 : 0;
  if (options.export_folder.empty()) return RunSuite(options) ? 0 : 1;
  for (const std::string& name : options.models) {
    Export(BuiltIn(name, options.batches.empty() ? 1 : options.batches[0]),
           std::filesystem::path(options.export_folder) / name);
  }
  return 0;
}

}  // namespace
}  // namespace tfmini::bench

int main(int argc, char** argv) {
  try {
    return tfmini::bench::Main({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", tfmini::cli::Escaped(error.what(), "\n").c_str());
    return dynamic_cast<const tfmini::cli::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

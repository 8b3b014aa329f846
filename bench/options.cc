#include "bench/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "bench/models/catalog.h"
#include "cli/errors.h"
#include "cli/text.h"
#include "core/machine.h"

namespace tfmini::bench {
namespace {

constexpr std::string_view kMinTime = "--benchmark_min_time=";
constexpr const char* kFooter =
    R"(A model's file comes with tfmini-run's options for loading and feeding it, such as --input and --output.
Google Benchmark's options apply too: --benchmark_filter=REGEX, --benchmark_min_time=SECONDS,
--benchmark_repetitions=N, --benchmark_list_tests and the others.

Examples:
  tfmini-bench --model resnet50,bert_base --threads 1,2 --batch 1,8 --json result.json
  tfmini-bench frozen.pb --input image=random:1x300x300x3 --output boxes --disable none --disable fuse
  tfmini-bench --suite gpu --check
  tfmini-bench --suite kernels --benchmark_filter=conv

Exit status: 0 for success, 1 if a benchmark failed, 2 for a wrong command line.)";

struct Sweep {
  std::vector<int> threads;
  std::vector<std::string> devices;
  std::vector<std::string> precisions;
  std::vector<std::string> disabled;
};

void Demand(bool condition, const std::string& message) {
  if (!condition) throw cli::UsageError(message);
}

template <class T>
void AddSweep(CLI::App& app, const char* name, const char* value_name, std::vector<T>& values,
              const std::string& help) {
  app.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false)->delimiter(',');
}

std::vector<Setting> SettingsOf(Sweep sweep, bool is_gpu_suite) {
  if (sweep.threads.empty()) sweep.threads = {AvailableProcessors()};
  if (sweep.devices.empty()) sweep.devices = {is_gpu_suite ? "gpu" : "cpu"};
  if (sweep.precisions.empty()) sweep.precisions = is_gpu_suite ? Arguments{"fp32", "tf32"} : Arguments{"fp32"};
  if (sweep.disabled.empty()) sweep.disabled = {"none"};
  std::vector<Setting> settings;
  for (const int threads : sweep.threads) {
    Demand(threads > 0, fmt::format("--threads cannot be {}", threads));
    for (const std::string& device : sweep.devices) {
      for (const std::string& precision : sweep.precisions) {
        for (const std::string& disable : sweep.disabled) {
          Setting setting = {threads, device, precision, disable == "none" ? "" : disable};
          if (setting.ForSession().device == "cpu" && precision != "bf16") setting.precision = "fp32";
          if (std::ranges::count(settings, setting.Name(), &Setting::Name) == 0) settings.push_back(setting);
        }
      }
    }
  }
  return settings;
}

// Releases of Google Benchmark differ on whether it ends in "s".
double SecondsOf(const std::string& text) {
  const auto seconds = cli::ParseNumber<double>(text.ends_with('s') ? text.substr(0, text.size() - 1) : text);
  Demand(seconds && std::isfinite(*seconds) && *seconds >= 0,
         fmt::format("--benchmark_min_time takes seconds, not '{}'", text));
  return *seconds;
}

void CheckChoices(const Options& options) {
  const std::vector<std::string> known = BuiltInNames();
  for (const std::string& name : options.models) {
    Demand(std::ranges::count(known, name) > 0,
           fmt::format("--model takes {}; not '{}'. A file is named without --model", cli::Joined(known, ", "), name));
  }
  for (const int32_t batch : options.batches) Demand(batch > 0, fmt::format("--batch cannot be {}", batch));
  if (!options.file.empty()) {
    const cli::Options run = ParseRunOptions(options.file);
    Demand(
        run.reply.empty() && !run.needs_results() && !run.devices && !run.inspect && !run.explain && run.freeze.empty(),
        "of tfmini-run's options, only those for loading and feeding a model apply");
    Demand(options.export_folder.empty(), "--export writes built-in models, not a file");
  }
  Demand(options.suite == "models" || (options.file.empty() && options.models.empty() && options.batches.empty() &&
                                       options.export_folder.empty()),
         fmt::format("--suite {} has its own models and sizes; choose rows with --benchmark_filter", options.suite));
  Demand(options.suite == "models" || options.suite == "gpu" ||
             (!options.check && !options.in_process && options.steps.empty()),
         fmt::format("--check, --steps and --in-process do not apply to --suite {}", options.suite));
  Demand(options.export_folder.empty() || options.batches.size() <= 1, "--export takes one batch size");
}

}  // namespace

std::string Setting::Name() const {
  return fmt::format("threads:{}/{}/{}{}", threads, device, precision, disable.empty() ? "" : "/without:" + disable);
}

Arguments Setting::ToArguments() const {
  const Arguments arguments = {"--threads", std::to_string(threads), "--device", device, "--precision", precision};
  return disable.empty() ? arguments : arguments + Arguments{"--disable", disable};
}

SessionOptions Setting::ForSession() const { return ParseRunOptions(Arguments{"MODEL"} + ToArguments()).session; }

cli::Options ParseRunOptions(const Arguments& arguments) {
  std::vector<const char*> pointers = {"tfmini-run"};
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());
  return cli::ParseOptions(pointers);
}

Options ParseOptions(std::span<const char* const> arguments) {
  Options options;
  Sweep sweep;
  std::string json;
  CLI::App app("Times tfmini on its built-in models, on a model's file, or kernel by kernel.", "tfmini-bench");
  app.allow_extras()->footer(kFooter);
  app.add_option("--suite", options.suite, "models (the default), gpu, kernels or scaling")->type_name("NAME");
  AddSweep(app, "--model", "NAME", options.models, "Some of " + cli::Joined(BuiltInNames(), ", "));
  AddSweep(app, "--batch", "N", options.batches, "Batch sizes (default: 1, or that of a file's inputs)");
  AddSweep(app, "--threads", "N", sweep.threads, "Thread counts (default: one for each processor)");
  AddSweep(app, "--device", "DEVICE", sweep.devices, "Of cpu (the default), gpu, gpu:N and auto");
  AddSweep(app, "--precision", "NAME", sweep.precisions, "Of fp32 (the default) and bf16, and on a GPU tf32 and fp16");
  app.add_option("--disable", sweep.disabled, "Optimisations that one row goes without, or none; repeat it to sweep")
      ->type_name("A,B")
      ->allow_extra_args(false);
  app.add_flag("--check", options.check, "Report each result's error against the CPU with no optimisation");
  app.add_flag("--in-process", options.in_process, "Start no process for a row, and leave out its start and memory");
  app.add_option("--steps", options.steps, "Write each row's host and device time by step")->type_name("FILE.tsv");
  app.add_option("--json", json, "Write the results, the machine and the versions")->type_name("FILE");
  app.add_option("--export", options.export_folder, "Write the models with their feeds and answers, and time nothing")
      ->type_name("FOLDER");
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {.reply = app.help()};
  } catch (const CLI::ParseError& error) {
    throw cli::UsageError(error.what());
  }

  options.benchmark = {"--benchmark_counters_tabular=true"};
  if (!json.empty()) options.benchmark.push_back("--benchmark_out=" + json);
  for (const std::string& argument : app.remaining()) {
    (argument.starts_with("--benchmark_") ? options.benchmark : options.file).push_back(argument);
    if (argument.starts_with(kMinTime)) options.seconds = SecondsOf(argument.substr(kMinTime.size()));
  }
  Demand(std::ranges::count(Arguments{"models", "gpu", "kernels", "scaling"}, options.suite) > 0,
         fmt::format("--suite takes models, gpu, kernels or scaling, not '{}'", options.suite));
  CheckChoices(options);
  if (options.models.empty() && options.file.empty()) options.models = BuiltInNames();
  options.settings = SettingsOf(sweep, options.suite == "gpu");
  Demand(options.suite != "kernels" || std::ranges::count(sweep.devices, "auto") == 0,
         "--suite kernels takes --device cpu or gpu, not auto");
  return options;
}

}  // namespace tfmini::bench

#include "cli/command.h"

#include <algorithm>
#include <set>

#include "cli/done_record.h"
#include "cli/errors.h"
#include "cli/feeds.h"
#include "cli/file_names.h"
#include "cli/folder_run.h"
#include "cli/json_output.h"
#include "cli/runner.h"
#include "cli/saving.h"
#include "cli/sources.h"

namespace tfmini::cli {
namespace {

// `fed`, and then the inputs that it lacks and that have no default.
std::vector<std::string> WithMissingInputs(const Model& model, std::vector<std::string> fed) {
  std::set<std::string> tensors;
  for (const std::string& name : fed) tensors.insert(model.Describe(name).tensor);
  for (const TensorInfo& input : model.inputs()) {
    if (!input.has_default && tensors.insert(input.tensor).second) fed.push_back(input.name);
  }
  return fed;
}

// A name may also end in what is no known format, such as .graphdef or .trace.
void RequireNameAmong(const std::string& path, const std::set<std::string>& extensions, std::string_view fact) {
  const std::string extension = LowerCaseExtension(path);
  if (!HasKnownExtension(path) || extensions.contains(extension)) return;
  throw UsageError(fmt::format("{}, so '{}' cannot end in {}", fact, path, extension));
}

class Command {
 public:
  Command(const Options& options, Outcome& outcome) : options_(options), outcome_(outcome) {}

  void Execute() {
    const auto loading_began = std::chrono::system_clock::now();
    const Stopwatch loading;
    const Model& model = model_.emplace(Model::Load(options_.model, options_.load));
    load_ms_ = loading.ms();
    if (options_.inspect) {
      ModelReport& report = outcome_.model.emplace(model.Inspect());
      for (Finding& warning : report.warnings) warning.text = WithFlags(std::move(warning.text));
      report.problem = WithFlags(std::move(report.problem));
    }
    if (options_.tensors) outcome_.tensors = model.tensors();
    if (!options_.load.restore) return;

    feeds_ = ReadFeeds(model, options_);
    if (options_.skip_done && !feeds_.folder) throw UsageError("--skip-done needs a folder as an --input");
    if (options_.keep_state && !feeds_.folder) throw UsageError("--keep-state needs a folder as an --input");
    if (!feeds_.folder && options_.has_unused_picture_options(feeds_.has_picture)) Warn(kUnusedPictureOptions);
    for (std::string& warning : std::exchange(feeds_.warnings, {})) Warn(std::move(warning));
    labels_ = ReadLabels(options_);
    const std::vector<std::string> fetches = OutputNames(model, WithExpectedOutputs());
    destinations_ = Destinations(options_, fetches);
    OverwriteGuard guard = CheckedFiles(fetches);
    if (!options_.freeze.empty()) Freeze(fetches);
    if (!options_.needs_session()) return;

    runner_.emplace(model, options_, feeds_, fetches);
    if (!options_.dump.empty()) return Dump();
    if (feeds_.folder) {
      for (const std::string& name : fetches) model.Describe(name);  // A wrong name fails once, and not for each file.
      const std::string recipe = RecipeOf(model, options_, feeds_, fetches, destinations_, loading_began);
      return RunFolder(model, options_, feeds_, destinations_, labels_, recipe, guard, *runner_, outcome_);
    }
    const Stopwatch preparing;
    runner_->Start();
    Call* call = Prepare();
    load_ms_ += preparing.ms();
    if (call != nullptr) Run(*call);
  }

  // To be called whether Execute threw or not. A plan is of most use when its run failed.
  void Conclude() {
    if (!runner_) return;
    if (options_.explain) outcome_.steps = runner_->Explain();
    runner_->TakeMessages(outcome_.messages);
  }

 private:
  void Warn(std::string text) { outcome_.messages.push_back({Message::Kind::kWarning, std::move(text)}); }

  // Reads the file of --compare, whose keys count as given with --output.
  Options WithExpectedOutputs() {
    Options options = options_;
    if (options.compare.empty()) return options;
    if (feeds_.folder) throw UsageError("--compare takes the results of one run, so no --input may be a folder");
    expected_ = ReadNpz(options.compare, options.load.limits);
    if (expected_.empty()) Refuse("'{}' holds no arrays to compare", options.compare);
    for (const auto& [key, array] : expected_) options.outputs.push_back(key);
    return options;
  }

  // A folder's files are checked once they are listed.
  OverwriteGuard CheckedFiles(const std::vector<std::string>& fetches) const {
    OverwriteGuard guard;
    for (const std::string& path : ModelFiles(*model_, options_)) guard.Reads(path, "a file that the model needs");
    for (const std::string& path : feeds_.files) guard.Reads(path, "an input");
    if (!options_.compare.empty()) guard.Reads(options_.compare, "the file of --compare");
    if (!options_.labels.empty()) guard.Reads(options_.labels, "the file of --labels");
    if (feeds_.folder) return guard;
    if (!options_.freeze.empty()) guard.Writes(options_.freeze, "--freeze");
    if (!options_.profile.empty()) guard.Writes(options_.profile, "--profile");
    for (const Destination& file : destinations_) guard.Writes(file.path, file.option());
    for (const Destination& file : destinations_) RequireFittingName(file, fetches);
    RequireNameAmong(options_.freeze, {".pb", ".bin", ".dat"}, "--freeze writes a binary GraphDef");
    RequireNameAmong(options_.profile, {".json", ".txt"}, "--profile writes JSON");
    return guard;
  }

  void Freeze(const std::vector<std::string>& fetches) {
    std::vector<std::string> inputs;
    NamedTensors fixed;
    for (size_t i = 0; i < feeds_.names.size(); ++i) {
      const std::string& name = feeds_.names[i];
      std::ranges::count(feeds_.scalars, name) != 0 ? void(fixed.emplace_back(name, feeds_.values[i]))
                                                    : inputs.push_back(name);
    }
    inputs.insert(inputs.end(), feeds_.bare_names.begin(), feeds_.bare_names.end());
    model_->Freeze(options_.freeze, inputs, fetches, fixed);
    outcome_.frozen = options_.freeze;
  }

  // It needs no values, so the inputs that were not given count as fed.
  void Dump() {
    std::vector<std::string> fed = feeds_.names;
    fed.insert(fed.end(), feeds_.bare_names.begin(), feeds_.bare_names.end());
    outcome_.dump = runner_->Dump(options_.dump, WithMissingInputs(*model_, std::move(fed)));
  }

  // Null if the call has feeds that were not given, and is only there to be explained.
  Call* Prepare() {
    try {
      return &runner_->Prepare(feeds_.names);
    } catch (const Error&) {
      if (!options_.explain || options_.needs_results()) throw;
      const std::vector<std::string> all_inputs = WithMissingInputs(*model_, feeds_.names);
      if (all_inputs == feeds_.names) throw;
      runner_->Prepare(all_inputs);
    }
    Warn("inputs are missing, so nothing ran, and each step shows its first choice of kernel");
    return nullptr;
  }

  // The outputs are saved last, so that no failure but that of --compare leaves a file.
  void Run(Call& call) {
    const Stopwatch first_run;
    outcome_.outputs = runner_->Run(feeds_);
    const double first_run_ms = first_run.ms();
    if (options_.benchmark_runs > 0) {
      outcome_.benchmark = TimeRuns(call, feeds_.values, options_.benchmark_runs);
      outcome_.benchmark->load_ms = load_ms_;
      outcome_.benchmark->first_run_ms = first_run_ms;
    }
    if (!options_.profile.empty()) Profile(call);
    if (options_.top > 0) outcome_.rankings = Rank(*outcome_.outputs, options_.top, labels_);
    outcome_.comparisons = Compare(*outcome_.outputs, expected_, options_.tolerance);
    Save(*outcome_.outputs, destinations_, options_, outcome_.messages);
    for (const Destination& destination : destinations_) {
      destination.picture_of.empty() ? void(outcome_.saved = destination.path)
                                     : outcome_.pictures.push_back(destination.path);
    }
    const auto differing = std::ranges::count(outcome_.comparisons, false, &Comparison::agrees);
    if (differing > 0) Refuse("{} of {} outputs differ from '{}'", differing, expected_.size(), options_.compare);
  }

  void Profile(Call& call) {
    call.Run(feeds_.values);  // The second run of a plan may still be setting up its memory.
    const std::vector<StepEvent> events = call.Profile(feeds_.values);
    const std::vector<StepInfo> steps = call.Explain();
    WriteBytes(options_.profile, TraceJson(steps, events));
    outcome_.profile = TimeByOp(steps, events);
    outcome_.trace = options_.profile;
  }

  const Options& options_;
  Outcome& outcome_;
  std::optional<Model> model_;
  Feeds feeds_;
  NamedTensors expected_;
  std::vector<std::string> labels_;
  std::vector<Destination> destinations_;
  std::optional<Runner> runner_;
  double load_ms_ = 0;
};

}  // namespace

void Execute(const Options& options, Outcome& outcome) {
  outcome.draws_plan = options.dot;
  if (options.devices) outcome.devices = ListDevices();
  if (options.model.empty()) return;
  Command command(options, outcome);
  try {
    command.Execute();
  } catch (...) {
    command.Conclude();
    throw;
  }
  command.Conclude();
}

}  // namespace tfmini::cli

#include "cli/command.h"

#include <algorithm>
#include <set>

#include "cli/errors.h"
#include "cli/feeds.h"
#include "cli/json_output.h"
#include "tfmini/io.h"

namespace tfmini::cli {
namespace {

std::vector<std::string> OutputNames(const Model& model, const Options& options) {
  std::vector<std::string> names;
  for (const std::string& name : options.outputs) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  if (!names.empty()) return names;
  for (const TensorInfo& output : model.outputs()) names.push_back(output.name);
  if (names.empty() && options.inits.empty()) Refuse("the model has no likely output; name one with --output");
  return names;
}

// `fed`, and then the inputs that it lacks and that have no default.
std::vector<std::string> WithMissingInputs(const Model& model, std::vector<std::string> fed) {
  std::set<std::string> tensors;
  for (const std::string& name : fed) tensors.insert(model.Describe(name).tensor);
  for (const TensorInfo& input : model.inputs()) {
    if (!input.has_default && tensors.insert(input.tensor).second) fed.push_back(input.name);
  }
  return fed;
}

NamedTensors Zipped(const std::vector<std::string>& names, const std::vector<Tensor>& values) {
  NamedTensors named;
  for (size_t i = 0; i < names.size(); ++i) named.emplace_back(names[i], values[i]);
  return named;
}

class Command {
 public:
  Command(const Options& options, Outcome& outcome) : options_(options), outcome_(outcome) {}

  void Execute() {
    const Stopwatch loading;
    const Model model = Model::Load(options_.model, options_.load);
    load_ms_ = loading.ms();
    if (options_.inspect) outcome_.model = model.Inspect();
    if (!options_.load.restore) return;

    feeds_ = ReadFeeds(model, options_);
    if (options_.picture != PictureOptions() && !feeds_.has_picture) {
      Warn("no input is decoded as a picture, so --resize, --mean, --scale and --bgr have no effect");
    }
    fetches_ = OutputNames(model, options_);
    if (!options_.freeze.empty()) Freeze(model);
    if (options_.needs_session()) UseSession(model);
  }

  // To be called whether Execute threw or not. A plan is of most use when its run failed.
  void Conclude() {
    if (call_ && options_.explain) outcome_.steps = call_->Explain();
    if (!session_) return;
    for (Message& message : session_->TakeMessages()) outcome_.messages.push_back(std::move(message));
  }

 private:
  void Warn(std::string text) { outcome_.messages.push_back({Message::Kind::kWarning, std::move(text)}); }

  void Freeze(const Model& model) {
    std::vector<std::string> inputs = feeds_.names;
    inputs.insert(inputs.end(), feeds_.bare_names.begin(), feeds_.bare_names.end());
    model.Freeze(options_.freeze, inputs, fetches_);
    outcome_.frozen = options_.freeze;
  }

  void UseSession(const Model& model) {
    const Stopwatch preparing;
    session_.emplace(model, options_.session);
    for (const std::string& node : options_.inits) session_->Run(Zipped(feeds_.names, feeds_.values), {}, {node});
    if (!Prepare(model)) return;
    load_ms_ += preparing.ms();
    Run();
  }

  // False if the call has feeds that were not given, and is only there to be explained.
  bool Prepare(const Model& model) {
    try {
      call_ = session_->Prepare(feeds_.names, fetches_);
      return true;
    } catch (const Error&) {
      if (!options_.explain || options_.needs_results()) throw;
      const std::vector<std::string> all_inputs = WithMissingInputs(model, feeds_.names);
      if (all_inputs == feeds_.names) throw;
      call_ = session_->Prepare(all_inputs, fetches_);
    }
    Warn("inputs are missing, so nothing ran, and each step shows its first choice of kernel");
    return false;
  }

  // The outputs are saved last, so that no failure leaves a file.
  void Run() {
    const Stopwatch first_run;
    const std::vector<Tensor> results = call_->Run(feeds_.values);
    const double first_run_ms = first_run.ms();
    outcome_.outputs = Zipped(fetches_, results);
    if (options_.benchmark_runs > 0) {
      outcome_.benchmark = TimeRuns(*call_, feeds_.values, options_.benchmark_runs);
      outcome_.benchmark->load_ms = load_ms_;
      outcome_.benchmark->first_run_ms = first_run_ms;
    }
    if (!options_.profile.empty()) Profile();
    if (!options_.save.empty()) {
      WriteNpz(options_.save, *outcome_.outputs);
      outcome_.saved = options_.save;
    }
  }

  void Profile() {
    call_->Run(feeds_.values);  // The second run of a plan may still be setting up its memory.
    const std::vector<StepEvent> events = call_->Profile(feeds_.values);
    const std::vector<StepInfo> steps = call_->Explain();
    WriteBytes(options_.profile, TraceJson(steps, events));
    outcome_.profile = TimeByOp(steps, events);
    outcome_.trace = options_.profile;
  }

  const Options& options_;
  Outcome& outcome_;
  Feeds feeds_;
  std::vector<std::string> fetches_;
  std::optional<Session> session_;
  std::optional<Call> call_;
  double load_ms_ = 0;
};

}  // namespace

void Execute(const Options& options, Outcome& outcome) {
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

#include "runtime/model/model_impl.h"

#include <algorithm>
#include <iterator>
#include <thread>

#include "compiler/lower/leave_out.h"
#include "compiler/lower/support.h"
#include "core/work.h"
#include "importers/setup.h"
#include "importers/unpacked_archive.h"
#include "registry/ops/libraries.h"
#include "runtime/devices/module.h"
#include "runtime/execute/executor.h"
#include "runtime/model/function_runner.h"

namespace tfmini {
namespace {

constexpr size_t kCachedPlans = 16;

// In the place of a resource that loading could not prepare, so that a run which uses it fails with the reason.
class Unready final : public Object {
 public:
  Unready(const std::string& name, const std::string& step)
      : kind_(fmt::format("'{}', which could not be loaded since tfmini cannot run its {} from {}", name, step,
                          LibraryOf(step.substr(0, step.find(' '))))) {}
  std::string_view kind() const override { return kind_; }
  Handle Clone() const override { return std::make_shared<Unready>(*this); }

 private:
  std::string kind_;
};

ImportedModel Joined(ImportedModel model, const GraphDef& more) {
  model.graph.nodes.insert(model.graph.nodes.end(), more.nodes.begin(), more.nodes.end());
  model.graph.functions.insert(more.functions.begin(), more.functions.end());
  return model;
}

}  // namespace

Model::Impl::Impl(ImportedModel file, const LoadOptions& options, std::shared_ptr<Budget> budget)
    : Source(std::move(file), options.signature, options.strict),
      budget_(std::move(budget)),
      options_(options),
      plans_(kCachedPlans) {
  for (const std::filesystem::path& path : options.op_lists) {
    std::ranges::move(ImportOpList(path.string()), std::back_inserter(listed_ops_));
  }
  LoadOps();
  for (const std::string& path : imported().readable) initial_state_.AllowReading(path);
  for (const std::filesystem::path& path : options.allow_read) initial_state_.AllowReading(path.string());
  for (const std::string& warning : imported().warnings) initial_state_.Warn(warning);
  // An archive's folder goes with the loading, so messages name the archive.
  const auto shown = [this](std::string text) {
    return imported_.archive ? imported_.archive->Shown(std::move(text)) : text;
  };
  imported_.missing_weights = shown(imported_.missing_weights);
  try {
    if (options.restore) Restore();
  } catch (const Error& error) {
    throw Error(error.code(), shown(error.what()));
  }
  load_messages_ = initial_state_.TakeMessages();
  for (Message& message : load_messages_) message.text = shown(message.text);
  imported_.archive.reset();
}

Model::Impl::Impl(const Impl& base, const GraphDef& more, const SessionState& state)
    : Source(Joined(base.imported(), more), base.options_.signature, base.strict()),
      budget_(base.budget_),
      options_(base.options_),
      listed_ops_(base.listed_ops_),
      plans_(kCachedPlans) {
  LoadOps();
  initial_state_.CopyFrom(state);
  load_messages_ = initial_state_.TakeMessages();
}

void Model::Impl::LoadOps() {
  for (const OpDef& def : listed_ops_) ops_.Add(def, OpSource::kUser);
  plugins_.Load(options_, ops_);
  for (const std::string& warning : plugins_.LoadExtensions(graph(), ops_)) initial_state_.Warn(warning);
}

void Model::Impl::Restore() {
  for (const std::string& path : AssetsThatRunsRead(imported())) initial_state_.KeepFile(path);
  if (!imported().missing_weights.empty()) initial_state_.Warn(imported().missing_weights);
  const FunctionRunner functions(environment(), OptimizationSet::Without({"all"}), initial_state_);
  for (const SetupRun& setup : imported().setup) {
    try {
      RunSetup(setup);
    } catch (const Error& error) {
      if (!setup.optional || error.code() == ErrorCode::kCancelled) throw;
      initial_state_.Warn(error.what());
    }
  }
}

void Model::Impl::RunSetup(const SetupRun& setup) try {
  PlanKey key{.optimizations = OptimizationSet::Without({"all"})};
  Executor::Names names;
  std::vector<Tensor> feeds;
  for (const auto& [name, value] : setup.feeds) {
    key.request.feeds.push_back(Find(ParseTensorName(name), "tensor"));
    names.feeds.push_back(name);
    feeds.push_back(value);
  }
  for (const std::string& target : setup.targets) {
    key.request.targets.push_back(Find({ParseTensorName(target).node, Edge::kNodeItself}, "node"));
  }
  const Executor::Setting setting = {&kernels(), {}, &store_, nullptr, &initial_state_};
  std::optional<Executor> executor;
  std::map<std::string, std::string> unready;
  try {
    executor.emplace(std::make_shared<const Plan>(MakePlan(environment(), key)), setting);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    try {
      Notes unheard;
      Graph graph = Lower(*this, key.request, Unfed::kStandIn, unheard, Target::kCpu);
      unready = LeaveOutUnsupported(graph, feeds.size(), kernels());
      executor.emplace(std::make_shared<const Plan>(MakePlan(environment(), key, std::move(graph))), setting);
    } catch (const Error&) {
      RethrowWithMissingOps(error, *this, key.request, kernels());
    }
  }
  for (const std::string& warning : executor->plan().warnings) initial_state_.Warn(warning);
  std::vector<Tensor> results;
  executor->Run(names, feeds, results);
  for (const auto& [name, op] : unready) initial_state_.SetResource(name, std::make_shared<Unready>(name, op));
} catch (...) {
  RethrowWithContext(setup.purpose);
}

Environment Model::Impl::environment() const {
  return {*this,          kernels(),    store_,
          initial_state_, HasUsableGpu, []() -> const KernelTable& { return LoadGpuBackend().kernels(); }};
}

// Threads that want the same plan wait for one of them to make it, so that they share its weights.
std::shared_ptr<const Plan> Model::Impl::PlanFor(const PlanKey& key) const {
  std::unique_lock lock(plans_mutex_, std::defer_lock);
  while (Work::Stoppable() != nullptr && !lock.try_lock()) {
    CheckStop();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!lock.owns_lock()) lock.lock();
  return plans_.Get(key, [&] { return std::make_shared<const Plan>(MakePlan(environment(), key)); });
}

}  // namespace tfmini

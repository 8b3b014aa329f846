#include "runtime/model/model_impl.h"

#include <algorithm>
#include <thread>

#include "core/work.h"
#include "importers/setup.h"
#include "runtime/devices/module.h"
#include "runtime/execute/executor.h"

namespace tfmini {
namespace {

constexpr size_t kCachedPlans = 16;

}  // namespace

Model::Impl::Impl(ImportedModel file, const LoadOptions& options, std::shared_ptr<Budget> budget)
    : Source(std::move(file), options.signature, options.strict), budget_(std::move(budget)), plans_(kCachedPlans) {
  for (const std::filesystem::path& path : options.op_lists) {
    for (OpDef& def : ImportOpList(path.string())) ops_.Add(std::move(def), OpSource::kUser);
  }
  plugins_.Load(options, ops_);
  for (const std::string& path : imported().readable) initial_state_.AllowReading(path);
  for (const std::filesystem::path& path : options.allow_read) initial_state_.AllowReading(path.string());
  for (const std::string& warning : imported().warnings) initial_state_.Warn(warning);
  if (options.restore) {
    for (const std::string& path : AssetsThatRunsRead(imported())) initial_state_.KeepFile(path);
    if (!imported().missing_weights.empty()) initial_state_.Warn(imported().missing_weights);
    for (const SetupRun& setup : imported().setup) {
      try {
        RunSetup(setup);
      } catch (const Error& error) {
        if (!setup.optional || error.code() == ErrorCode::kCancelled) throw;
        initial_state_.Warn(error.what());
      }
    }
  }
  load_messages_ = initial_state_.TakeMessages();
}

void Model::Impl::RunSetup(const SetupRun& setup) try {
  PlanKey key{.optimizations = OptimizationSet::Without({"all"})};
  Executor::Names names;
  std::vector<Tensor> feeds;
  for (const auto& [name, value] : setup.feeds) {
    const TensorName tensor = ParseTensorName(name);
    key.request.feeds.push_back({FindNode(tensor.node, "tensor"), tensor.port});
    names.feeds.push_back(name);
    feeds.push_back(value);
  }
  for (const std::string& target : setup.targets) {
    key.request.targets.push_back(FindNode(ParseTensorName(target).node, "node"));
  }
  const auto plan = std::make_shared<const Plan>(MakePlan(environment(), key));
  for (const std::string& warning : plan->warnings) initial_state_.Warn(warning);
  std::vector<Tensor> results;
  Executor(plan, {&kernels(), {}, &store_, nullptr, &initial_state_}).Run(names, feeds, results);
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

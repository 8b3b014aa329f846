#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "compiler/lower/source.h"
#include "compiler/plan.h"
#include "core/budget.h"
#include "core/lru_cache.h"
#include "core/session_state.h"
#include "core/weight_store.h"
#include "registry/opdefs/op_registry.h"
#include "runtime/devices/built_in_kernels.h"
#include "runtime/plugins/plugins.h"
#include "tfmini/model.h"

namespace tfmini {

// Immutable once made, but for its caches, which lock.
class __attribute__((visibility("hidden"))) Model::Impl final : public Source {
 public:
  // Restores the variables and runs the initialisers.
  Impl(ImportedModel file, const LoadOptions& options,
       std::shared_ptr<Budget> budget = std::make_shared<Budget>(Limits{}));

  // The model `base` with more nodes and functions, and with `state` in place of restoring.
  Impl(const Impl& base, const GraphDef& more, const SessionState& state);

  Budget& budget() const { return *budget_; }
  const Plugins& plugins() const override { return plugins_; }
  const KernelTable& kernels() const { return plugins_.kernels(); }
  const SessionState& initial_state() const { return initial_state_; }
  const std::vector<Message>& load_messages() const { return load_messages_; }
  WeightStore& store() const { return store_; }

  // What the compiler needs to make a plan of this model.
  Environment environment() const;
  std::shared_ptr<const Plan> PlanFor(const PlanKey& key) const;

 private:
  void LoadOps();
  void Restore();
  void RunSetup(const SetupRun& setup);

  std::shared_ptr<Budget> budget_;
  LoadOptions options_;
  std::vector<OpDef> listed_ops_;  // From the options' files, which may go once the model is loaded.
  Plugins plugins_;
  SessionState initial_state_;
  std::vector<Message> load_messages_;
  mutable WeightStore store_;
  mutable std::mutex plans_mutex_;
  mutable LruCache<PlanKey, std::shared_ptr<const Plan>> plans_;
};

}  // namespace tfmini

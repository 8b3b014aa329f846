#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "compiler/lower/names.h"
#include "compiler/plan.h"
#include "core/budget.h"
#include "core/lru_cache.h"
#include "core/session_state.h"
#include "core/shared_cache.h"
#include "importers/import.h"
#include "registry/opdefs/op_registry.h"
#include "runtime/devices/built_in_kernels.h"
#include "runtime/plugins/plugins.h"
#include "tfmini/model.h"

namespace tfmini {

// Immutable once made, but for its caches, which lock.
class __attribute__((visibility("hidden"))) Model::Impl {
 public:
  // Restores the variables and runs the initialisers.
  Impl(ImportedModel imported, const LoadOptions& options,
       std::shared_ptr<Budget> budget = std::make_shared<Budget>(Limits{}));

  Budget& budget() const { return *budget_; }
  const ImportedModel& imported() const { return imported_; }
  const GraphDef& graph() const { return imported_.graph; }
  const NodeIndex& index() const { return index_; }
  const OpRegistry& ops() const { return ops_; }
  const Plugins& plugins() const { return plugins_; }
  const KernelTable& kernels() const { return plugins_.kernels(); }
  bool strict() const { return strict_; }
  const Signature* signature() const { return signature_; }  // May be null.
  const std::map<TensorRef, Tensor>& assets() const { return assets_; }
  const SessionState& initial_state() const { return initial_state_; }
  const std::vector<Message>& load_messages() const { return load_messages_; }
  SharedCache& cache() const { return cache_; }

  // Throw Error, with the nearest real names. Where an input and an output have one key, `as_feed` decides.
  TensorRef FindTensor(const std::string& name, bool as_feed) const;
  Request FindAll(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                  const std::vector<std::string>& targets) const;

  bool IsSignatureKey(const std::string& name) const;
  // "node:port".
  std::string TensorNameOf(TensorRef tensor) const;
  // The signature key that feeds a placeholder, or else its own name.
  std::string FeedName(const std::string& placeholder) const;

  // The types of a node's outputs as its own attrs tell them, or nothing where they do not.
  std::optional<std::vector<DType>> DeclaredTypes(const NodeDef& node) const;
  // What a feed of the tensor must be. Only placeholders declare a shape.
  TensorInfo Declared(const NodeDef& node, int32_t port) const;
  TensorInfo Declared(TensorRef tensor) const { return Declared(graph().nodes[tensor.node], tensor.port); }

  std::shared_ptr<const Plan> PlanFor(const PlanKey& key) const;

 private:
  int32_t FindNode(std::string_view name, std::string_view what) const;
  void ChooseSignature(const std::string& key);
  void RunSetup(const SetupRun& setup);

  std::shared_ptr<Budget> budget_;
  ImportedModel imported_;
  NodeIndex index_;
  OpRegistry ops_;
  Plugins plugins_;
  bool strict_;
  const Signature* signature_ = nullptr;
  std::map<TensorRef, Tensor> assets_;
  SessionState initial_state_;
  std::vector<Message> load_messages_;
  mutable SharedCache cache_;
  mutable std::mutex plans_mutex_;
  mutable LruCache<PlanKey, std::shared_ptr<const Plan>> plans_;
};

}  // namespace tfmini

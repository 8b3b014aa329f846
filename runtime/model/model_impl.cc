#include "runtime/model/model_impl.h"

#include <algorithm>
#include <thread>

#include "compiler/lower/instantiate.h"
#include "core/work.h"
#include "importers/setup.h"
#include "registry/adapt/adapt.h"
#include "runtime/execute/executor.h"

namespace tfmini {
namespace {

constexpr size_t kCachedPlans = 16;

const TensorInfo* FindKey(const std::vector<TensorInfo>& tensors, const std::string& key) {
  const auto found = std::ranges::find(tensors, key, &TensorInfo::name);
  return found == tensors.end() ? nullptr : &*found;
}

}  // namespace

Model::Impl::Impl(ImportedModel imported, const LoadOptions& options, std::shared_ptr<Budget> budget)
    : budget_(std::move(budget)),
      imported_(std::move(imported)),
      index_(imported_.graph.nodes),
      strict_(options.strict),
      plans_(kCachedPlans) {
  for (const OpDef& def : imported_.op_defs) ops_.Add(def, OpSource::kModel);
  for (const std::filesystem::path& path : options.op_lists) {
    for (OpDef& def : ImportOpList(path.string())) ops_.Add(std::move(def), OpSource::kUser);
  }
  plugins_.Load(options, ops_);
  ChooseSignature(options.signature);
  for (const auto& [name, value] : imported_.assets) {
    const TensorName tensor = ParseTensorName(name);
    if (const std::optional<int32_t> node = index_.Find(tensor.node)) assets_[{*node, tensor.port}] = value;
  }
  for (const std::string& path : imported_.readable) initial_state_.AllowReading(path);
  for (const std::filesystem::path& path : options.allow_read) initial_state_.AllowReading(path.string());
  for (const std::string& warning : imported_.warnings) initial_state_.Warn(warning);
  if (options.restore) {
    for (const std::string& path : AssetsThatRunsRead(imported_)) initial_state_.KeepFile(path);
    if (!imported_.missing_weights.empty()) initial_state_.Warn(imported_.missing_weights);
    for (const SetupRun& setup : imported_.setup) {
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

void Model::Impl::ChooseSignature(const std::string& key) {
  const std::vector<Signature>& signatures = imported_.signatures;
  const auto found = std::ranges::find(signatures, key.empty() ? "serving_default" : key, &Signature::key);
  if (found != signatures.end()) {
    signature_ = &*found;
  } else if (key.empty()) {
    if (signatures.size() == 1) signature_ = signatures.data();
  } else {
    std::string keys;
    for (const Signature& signature : signatures)
      keys += fmt::format("{}'{}'", keys.empty() ? "" : ", ", signature.key);
    Fail(ErrorCode::kNotFound, "the model has no signature '{}'; it has {}", key, keys.empty() ? "none" : keys);
  }
}

void Model::Impl::RunSetup(const SetupRun& setup) try {
  PlanKey key{.optimizations = OptimizationSet::Without({"all"})};
  std::vector<Tensor> feeds;
  for (const auto& [name, value] : setup.feeds) {
    const TensorName tensor = ParseTensorName(name);
    key.request.feeds.push_back({FindNode(tensor.node, "tensor"), tensor.port});
    feeds.push_back(value);
  }
  for (const std::string& target : setup.targets) {
    key.request.targets.push_back(FindNode(ParseTensorName(target).node, "node"));
  }
  const auto plan = std::make_shared<const Plan>(MakePlan(*this, key));
  for (const std::string& warning : plan->warnings) initial_state_.Warn(warning);
  std::vector<Tensor> results;
  Executor(plan, {&kernels(), {}, &cache_, nullptr, &initial_state_}).Run(feeds, results);
} catch (...) {
  RethrowWithContext(setup.purpose);
}

int32_t Model::Impl::FindNode(std::string_view name, std::string_view what) const {
  if (const std::optional<int32_t> position = index_.Find(name)) return *position;
  std::vector<std::string_view> known;
  for (const NodeDef& node : graph().nodes) known.emplace_back(node.name);
  if (signature_ != nullptr) {
    for (const TensorInfo& input : signature_->inputs) known.emplace_back(input.name);
    for (const TensorInfo& output : signature_->outputs) known.emplace_back(output.name);
  }
  const std::string hint = SuggestNames(name, known);
  Fail(ErrorCode::kNotFound, "the model has no {} '{}'{}", what, name,
       hint.empty() ? "; --inspect lists its inputs and outputs" : hint);
}

TensorRef Model::Impl::FindTensor(const std::string& name, bool as_feed) const {
  const TensorInfo* keyed = nullptr;
  if (signature_ != nullptr) {
    keyed = FindKey(as_feed ? signature_->inputs : signature_->outputs, name);
    if (keyed == nullptr) keyed = FindKey(as_feed ? signature_->outputs : signature_->inputs, name);
  }
  const TensorName parsed = ParseTensorName(keyed != nullptr ? keyed->tensor : name);
  const TensorRef tensor{FindNode(parsed.node, "tensor"), parsed.port};
  const NodeDef& node = graph().nodes[tensor.node];
  if (tensor.port < 0) Fail("'{}' names a node, not a tensor; run it as a target (--init)", name);
  const std::optional<std::vector<DType>> types = DeclaredTypes(node);
  if (types && types->empty()) {
    Fail(ErrorCode::kNotFound, "{} has no outputs; run it as a target (--init)", NodeLabel(node.name, node.op));
  }
  if (types && tensor.port >= std::ssize(*types)) {
    Fail(ErrorCode::kNotFound, "there is no tensor '{}': the last output of {} is '{}:{}'", name,
         NodeLabel(node.name, node.op), node.name, types->size() - 1);
  }
  return tensor;
}

Request Model::Impl::FindAll(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                             const std::vector<std::string>& targets) const {
  Request request;
  for (const std::string& name : feeds) request.feeds.push_back(FindTensor(name, true));
  for (const std::string& name : fetches) request.fetches.push_back(FindTensor(name, false));
  for (const std::string& name : targets) request.targets.push_back(FindNode(ParseTensorName(name).node, "node"));
  return request;
}

bool Model::Impl::IsSignatureKey(const std::string& name) const {
  return signature_ != nullptr &&
         (FindKey(signature_->inputs, name) != nullptr || FindKey(signature_->outputs, name) != nullptr);
}

std::string Model::Impl::TensorNameOf(TensorRef tensor) const {
  return fmt::format("{}:{}", graph().nodes[tensor.node].name, tensor.port);
}

std::string Model::Impl::FeedName(const std::string& placeholder) const {
  if (signature_ == nullptr) return placeholder;
  for (const TensorInfo& input : signature_->inputs) {
    if (ParseTensorName(input.tensor).node == placeholder) return input.name;
  }
  return placeholder;
}

std::optional<std::vector<DType>> Model::Impl::DeclaredTypes(const NodeDef& node) const {
  const OpDef* def = SignatureOf(graph(), ops_, node);
  if (def == nullptr) return std::nullopt;
  try {
    return ArgTypes(def->outputs, WithDefaults(node.attrs, *def));
  } catch (const Error&) {
    return std::nullopt;  // Checking the node will tell what is wrong, or infer what is missing.
  }
}

TensorInfo Model::Impl::Declared(const NodeDef& node, int32_t port) const try {
  TensorInfo info;
  info.name = info.tensor = fmt::format("{}:{}", node.name, port);
  const std::optional<std::vector<DType>> types = DeclaredTypes(node);
  if (types && port < std::ssize(*types)) info.dtype = (*types)[port];
  info.has_default = node.op == "PlaceholderWithDefault";
  if (info.has_default || node.op == "Placeholder" || node.op == "PlaceholderV2") {
    info.shape = DeclaredShape(node, graph().producer);
  }
  return info;
} catch (...) {
  RethrowWithContext(NodeLabel(node.name, node.op));
}

// Threads that want the same plan wait for one of them to make it, so that they share its weights.
std::shared_ptr<const Plan> Model::Impl::PlanFor(const PlanKey& key) const {
  std::unique_lock lock(plans_mutex_, std::defer_lock);
  while (Work::Stoppable() != nullptr && !lock.try_lock()) {
    CheckStop();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!lock.owns_lock()) lock.lock();
  return plans_.Get(key, [&] { return std::make_shared<const Plan>(MakePlan(*this, key)); });
}

}  // namespace tfmini

#include "serve/servable.h"

#include <sched.h>

#include <algorithm>

#include "cli/shapes.h"
#include "cli/text.h"
#include "serve/config.h"

namespace tfmini::serve {
namespace {

int Processors() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

std::vector<Signature> SignaturesOf(const Model& model) {
  std::vector<Signature> signatures = model.signatures();
  if (!signatures.empty()) return signatures;
  Signature& made = signatures.emplace_back(
      Signature{kDefaultSignature, model.inputs(), model.outputs(), "tensorflow/serving/predict"});
  for (std::vector<TensorInfo>* tensors : {&made.inputs, &made.outputs}) {
    for (TensorInfo& tensor : *tensors) {
      if (tensor.name.ends_with(":0")) tensor.name.resize(tensor.name.size() - 2);
    }
  }
  return signatures;
}

template <class T>
std::string KeysOf(const std::vector<T>& items, std::string T::*key) {
  std::vector<std::string> keys;
  for (const T& item : items) keys.push_back(item.*key);
  return cli::Joined(keys, ", ");
}

}  // namespace

const TensorInfo& FindTensor(const std::vector<TensorInfo>& tensors, std::string_view key, std::string_view what) {
  const auto found = std::ranges::find(tensors, key, &TensorInfo::name);
  if (found == tensors.end())
    Fail("the signature has no {} '{}'; it has [{}]", what, key, KeysOf(tensors, &TensorInfo::name));
  return *found;
}

Servable::Servable(Shared& shared, std::string name, int64_t version, const std::filesystem::path& path)
    : name_(std::move(name)),
      version_(version),
      model_(Model::Load(path, shared.options.load)),
      signatures_(SignaturesOf(model_)),
      pool_(model_, shared.options.session, shared.watchdog),
      most_queued_(shared.options.max_queued) {
  Compile();
  for (const TensorInfo& feature : model_.example_features()) features_[feature.name] = feature.dtype;
  if (has_state_) return;
  sessions_ = shared.options.sessions > 0 ? shared.options.sessions : Processors();
  if (shared.options.batching) StartBatching(shared, path);
  pool_.Grow(sessions_);
}

void Servable::Compile() {
  // A folder that is still being copied may have its graph, but no weights.
  const ModelReport report = model_.Inspect();
  if (!report.runs && std::ranges::count(report.warnings, "checkpoint", &Finding::op) != 0)
    Fail(Status::NOT_FOUND, "{}", report.problem);
  const Caller nobody;
  SessionPool::Lease lease(pool_, nobody);
  size_t failures = 0;
  for (const Signature& signature : signatures_) {
    Job job;
    for (const TensorInfo& input : signature.inputs) job.feeds.push_back(input.tensor);
    for (const TensorInfo& output : signature.outputs) job.fetches.push_back(output.tensor);
    try {
      has_state_ |= lease.Prepare(job).ChangesState();
    } catch (const Error& error) {
      if (signature.key == kDefaultSignature || ++failures == signatures_.size()) throw;
      Log(fmt::format("warning: the signature '{}' of '{}' cannot run: {}", signature.key, name_, error.what()));
    }
  }
}

void Servable::StartBatching(Shared& shared, const std::filesystem::path& path) {
  const std::filesystem::path own = path / "assets.extra/batching_params.pbtxt";
  const pb::BatchingParameters parameters =
      shared.options.batches_per_model && exists(own) ? ReadBatching(own) : *shared.options.batching;
  int64_t rows = parameters.has_max_batch_size() ? parameters.max_batch_size().value() : 1000;
  if (parameters.has_max_execution_batch_size()) rows = parameters.max_execution_batch_size().value();
  if (parameters.has_num_batch_threads())
    sessions_ = static_cast<int>(std::min<int64_t>(parameters.num_batch_threads().value(), 1024));
  if (parameters.has_max_enqueued_batches())
    most_queued_ = (parameters.max_enqueued_batches().value() + sessions_) * rows;
  batcher_.emplace(pool_,
                   Batcher::Settings{rows, std::chrono::microseconds(parameters.batch_timeout_micros().value()),
                                     [this, &shared](int64_t count) { shared.metrics.CountBatch(name_, count); }});
}

const Signature& Servable::FindSignature(const std::string& key, Status::Code if_absent) const {
  if (key.empty() && signatures_.size() == 1) return signatures_[0];
  const std::string wanted = key.empty() ? kDefaultSignature : key;
  const auto found = std::ranges::find(signatures_, wanted, &Signature::key);
  if (found == signatures_.end())
    Fail(if_absent, "the model has no signature '{}'; it has [{}]", wanted, KeysOf(signatures_, &Signature::key));
  return *found;
}

DType Servable::FeatureType(const std::string& feature) const {
  const auto found = features_.find(feature);
  return found != features_.end() ? found->second : DType::kInvalid;
}

NamedTensors Servable::Run(const Signature& signature, const NamedTensors& inputs,
                           const std::vector<std::string>& filter, const Caller& caller) {
  for (const auto& [key, value] : inputs) FindTensor(signature.inputs, key, "input");
  for (const std::string& key : filter) FindTensor(signature.outputs, key, "output");
  Job job;
  std::vector<Tensor> feeds;
  std::string misfit;
  for (const TensorInfo& input : signature.inputs) {
    const auto given = std::ranges::find(inputs, input.name, &NamedTensors::value_type::first);
    if (given == inputs.end() && input.has_default) continue;
    if (given == inputs.end()) Fail("the request lacks the input '{}'", input.name);
    const Tensor& feed = feeds.emplace_back(given->second);
    job.feeds.push_back(input.tensor);
    if (feed.dtype() != input.dtype)
      Fail("the input '{}' must be {}, not {}", input.name, DTypeName(input.dtype), DTypeName(feed.dtype()));
    // TensorFlow Serving leaves the shapes to the ops, and clients rely on that.
    if (cli::Fits(feed.shape(), input.shape)) continue;
    job.any_shapes = true;
    misfit = fmt::format("the input '{}' has shape {}, where the signature has {}: ", input.name,
                         feed.shape().ToString(), cli::ShapeText(input.shape));
  }
  NamedTensors outputs;
  for (const TensorInfo& output : signature.outputs) {
    if (!filter.empty() && std::ranges::count(filter, output.name) == 0) continue;
    job.fetches.push_back(output.tensor);
    outputs.emplace_back(output.name, Tensor());
  }

  const std::unique_ptr<std::atomic<int64_t>, void (*)(std::atomic<int64_t>*)> counted(&in_hand_,
                                                                                       [](auto* count) { --*count; });
  if (++in_hand_ > sessions_ + most_queued_)
    Fail(Status::UNAVAILABLE, "{} requests are waiting for this model already", most_queued_);
  std::optional<std::vector<Tensor>> results = batcher_ ? batcher_->Run(job, feeds, caller) : std::nullopt;
  try {
    if (batcher_ && !results) caller.ThrowIfLeft();
    if (!results) results = SessionPool::Lease(pool_, caller).Run(job, feeds);
  } catch (const Error& error) {
    throw Error(error.code(), misfit + error.what());
  }
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].second = std::move((*results)[i]);
  return outputs;
}

}  // namespace tfmini::serve

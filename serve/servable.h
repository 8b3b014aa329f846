#pragma once

#include "serve/batcher.h"
#include "serve/metrics.h"
#include "serve/options.h"

namespace tfmini::serve {

inline constexpr char kDefaultSignature[] = "serving_default";

// What all models of a server share.
struct Shared {
  explicit Shared(Options given) : options(std::move(given)), memory(options.max_pending_bytes) {}

  const Options options;
  RequestMemory memory;
  Metrics metrics;
  Watchdog watchdog;
};

// One version of a model, loaded and compiled. Threads may share it.
class Servable {
 public:
  // Throws if it does not load, or if no signature can run.
  Servable(Shared& shared, std::string name, int64_t version, const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  int64_t version() const { return version_; }
  // A model without any has a default one, of its inputs and its likely outputs.
  const std::vector<Signature>& signatures() const { return signatures_; }
  bool has_state() const { return has_state_; }
  // The requests in hand that no session can be running.
  int64_t queue_length() const { return std::max<int64_t>(in_hand_ - sessions_, 0); }

  // An empty key means the default one. Throws, with that code.
  const Signature& FindSignature(const std::string& key, Status::Code if_absent = Status::INVALID_ARGUMENT) const;
  // Invalid unless the graph parses such a feature from a tf.Example.
  DType FeatureType(const std::string& feature) const;

  // Takes inputs by their keys, and gives the outputs of `filter`, or all if it is empty. Throws.
  NamedTensors Run(const Signature& signature, const NamedTensors& inputs, const std::vector<std::string>& filter,
                   const Caller& caller);

 private:
  void Compile();
  void StartBatching(Shared& shared, const std::filesystem::path& path);

  std::string name_;
  int64_t version_;
  Model model_;
  std::vector<Signature> signatures_;
  std::map<std::string, DType> features_;
  SessionPool pool_;
  std::optional<Batcher> batcher_;
  bool has_state_ = false;
  int sessions_ = 1;
  int64_t most_queued_;
  std::atomic<int64_t> in_hand_ = 0;
};

// Throws, naming the real keys.
const TensorInfo& FindTensor(const std::vector<TensorInfo>& tensors, std::string_view key, std::string_view what);

}  // namespace tfmini::serve

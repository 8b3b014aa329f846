#pragma once

#include "serve/servable.h"

namespace tfmini::serve {

// The models of a server, with their versions. One thread at a time changes them, and any may ask.
class Models {
 public:
  explicit Models(Shared& shared) : shared_(shared) {}

  // Loads the versions that the config asks for, then moves the labels, and only then lets the other versions go. A
  // version that does not load is passed over, and its status says why.
  void Update(const pb::ModelServerConfig& config);
  // Frees the versions whose last request has ended.
  void Sweep();

  // These throw as TensorFlow Serving does.
  std::shared_ptr<Servable> Find(const pb::ModelSpec& spec) const;
  pb::GetModelStatusResponse StatusOf(const pb::ModelSpec& spec) const;

  bool Has(const std::string& name) const;
  // Whether each model has a version to serve.
  bool AreReady() const;
  std::map<std::string, int64_t> QueueLengths() const;

 private:
  struct Version {
    pb::ModelVersionStatus::State state = pb::ModelVersionStatus::START;
    Status status;
    std::shared_ptr<Servable> servable;
    std::optional<size_t> fingerprint;  // Of the files that were last tried.
    int retries = 0;
    Clock::time_point tried;
  };
  struct Entry {
    std::map<int64_t, Version, std::greater<>> versions;
    std::map<std::string, int64_t> labels;
    bool is_configured = true;
    std::string complaint;  // The last one in the log.
  };

  void UpdateModel(const pb::ModelConfig& config, Entry& entry);
  bool Provide(const std::string& name, Entry& entry, int64_t number, const std::filesystem::path& path);
  const Entry& EntryOf(const std::string& name) const;
  static std::optional<int64_t> VersionOf(const pb::ModelSpec& spec, const Entry& entry);

  Shared& shared_;
  mutable std::mutex mutex_;  // The changing thread reads without it.
  std::map<std::string, Entry> models_;
  std::vector<std::shared_ptr<Servable>> replaced_;
};

}  // namespace tfmini::serve

#include "serve/models.h"

#include <malloc.h>

#include <algorithm>
#include <set>

#include "serve/versions.h"
#include "serve/warmup.h"

namespace tfmini::serve {

using State = pb::ModelVersionStatus;

void Models::Update(const pb::ModelServerConfig& config) {
  std::set<std::string> named;
  for (const pb::ModelConfig& model : config.model_config_list().config()) {
    std::unique_lock lock(mutex_);
    Entry& entry = models_[*named.insert(model.name()).first];
    entry.is_configured = true;
    lock.unlock();
    UpdateModel(model, entry);
  }
  const std::scoped_lock lock(mutex_);
  for (auto& [name, entry] : models_) {
    if (named.contains(name)) continue;
    entry.is_configured = false;
    for (auto& [number, version] : entry.versions) version.state = version.servable ? State::UNLOADING : State::END;
  }
}

void Models::UpdateModel(const pb::ModelConfig& config, Entry& entry) {
  const auto complain = [&](const std::string& text) {
    if (std::exchange(entry.complaint, text) != text && !text.empty())
      Log(fmt::format("model '{}': {}", config.name(), text));
  };
  std::map<int64_t, std::filesystem::path> present;
  try {
    present = ListVersions(config.base_path());
  } catch (const std::exception& error) {  // A share may be away for a moment, so what is loaded stays.
    return complain(error.what());
  }
  const pb::ModelConfig::Policy& policy = config.model_version_policy();
  if (policy.has_specific())
    std::erase_if(present,
                  [&](const auto& each) { return std::ranges::count(policy.specific().versions(), each.first) == 0; });
  complain(present.empty()
               ? fmt::format("'{}' has no version to serve; each is a folder named by its number", config.base_path())
               : "");

  const size_t wanted =
      policy.has_all() || policy.has_specific() ? present.size() : std::max(policy.latest().num_versions(), 1U);
  std::set<int64_t> kept;
  bool has_failed = false;
  for (auto each = present.rbegin(); each != present.rend() && kept.size() < wanted; ++each) {
    if (Provide(config.name(), entry, each->first, each->second)) {
      kept.insert(each->first);
    } else {
      has_failed = true;
    }
  }

  const std::scoped_lock lock(mutex_);
  // A label stays where it is until its new version serves.
  std::map<std::string, int64_t> labels(config.version_labels().begin(), config.version_labels().end());
  for (auto& [label, number] : labels) {
    const auto old = entry.labels.find(label);
    if (has_failed && !kept.contains(number) && old != entry.labels.end()) kept.insert(number = old->second);
  }
  entry.labels = std::move(labels);
  for (auto& [number, version] : entry.versions) {
    if (version.state != State::AVAILABLE || kept.contains(number)) continue;
    if (has_failed && kept.size() < wanted) {  // It stands in for the broken one.
      kept.insert(number);
    } else {
      version.state = State::UNLOADING;
    }
  }
}

// Returns whether the version serves. Files that change are loaded again, since they may have been half copied.
bool Models::Provide(const std::string& name, Entry& entry, int64_t number, const std::filesystem::path& path) {
  const size_t fingerprint = Fingerprint(path);
  std::unique_lock lock(mutex_);
  Version& version = entry.versions[number];
  const Options& options = shared_.options;
  const bool is_changed = version.fingerprint != fingerprint;
  if (version.servable) {
    version.state = State::AVAILABLE;
    if (!is_changed || version.servable->has_state()) return true;
  } else if (!is_changed && version.status.error_code() != Status::OK) {
    const bool is_spent = options.load_retries >= 0 && version.retries >= options.load_retries;
    if (is_spent || Clock::now() < version.tried + std::chrono::microseconds(options.retry_micros)) return false;
  }
  version.retries = is_changed ? 0 : version.retries + 1;
  version.fingerprint = fingerprint;
  if (!version.servable) version.state = State::LOADING;
  lock.unlock();

  std::shared_ptr<Servable> loaded;
  Status status;
  try {
    auto servable = std::make_shared<Servable>(shared_, name, number, path);
    if (options.warms_up) WarmUp(*servable, path, shared_);
    if (Fingerprint(path) != fingerprint) Fail(Status::UNAVAILABLE, "its files are still changing");
    loaded = std::move(servable);
  } catch (const std::exception&) {
    status = CaughtStatus();
  }
  Log(fmt::format("model '{}', version {}: {}", name, number,
                  loaded ? "serving" : "cannot load: " + status.error_message()));

  lock.lock();
  version.tried = Clock::now();
  if (loaded && version.servable) replaced_.push_back(version.servable);
  if (loaded) version.servable = loaded;
  version.status = version.servable ? Status() : status;
  version.state = version.servable ? State::AVAILABLE : State::END;
  return version.servable != nullptr;
}

void Models::Sweep() {
  constexpr size_t kMostEnded = 100;
  std::vector<std::shared_ptr<Servable>> unused;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [name, entry] : models_) {
      size_t ended = 0;
      for (auto& [number, version] : entry.versions) {
        if (version.state != State::UNLOADING || version.servable.use_count() > 1) continue;
        unused.push_back(std::move(version.servable));
        version.state = State::END;
      }
      std::erase_if(entry.versions, [&](const auto& each) {
        return each.second.state == State::END && each.second.status.error_code() == Status::OK && ++ended > kMostEnded;
      });
    }
    for (std::shared_ptr<Servable>& each : replaced_) {
      if (each.use_count() == 1) unused.push_back(std::move(each));
    }
    std::erase(replaced_, nullptr);
  }
  if (unused.empty()) return;
  for (const std::shared_ptr<Servable>& each : unused)
    Log(fmt::format("model '{}', version {}: unloaded", each->name(), each->version()));
  unused.clear();
  malloc_trim(0);
}

const Models::Entry& Models::EntryOf(const std::string& name) const {
  if (name.empty()) Fail("the request names no model");
  const auto found = models_.find(name);
  if (found == models_.end()) Fail(Status::NOT_FOUND, "there is no model '{}'", name);
  return found->second;
}

std::optional<int64_t> Models::VersionOf(const pb::ModelSpec& spec, const Entry& entry) {
  if (spec.has_version()) return spec.version().value();
  if (!spec.has_version_label()) return std::nullopt;
  const auto found = entry.labels.find(spec.version_label());
  if (found == entry.labels.end()) Fail("model '{}' has no label '{}'", spec.name(), spec.version_label());
  return found->second;
}

std::shared_ptr<Servable> Models::Find(const pb::ModelSpec& spec) const {
  const std::scoped_lock lock(mutex_);
  const Entry& entry = EntryOf(spec.name());
  const std::optional<int64_t> wanted = VersionOf(spec, entry);
  for (const auto& [number, version] : entry.versions) {
    if (version.state == State::AVAILABLE && number == wanted.value_or(number)) return version.servable;
  }
  Fail(Status::NOT_FOUND, "model '{}' has no {} to serve; see its status", spec.name(),
       wanted ? fmt::format("version {}", *wanted) : "version");
}

pb::GetModelStatusResponse Models::StatusOf(const pb::ModelSpec& spec) const {
  const std::scoped_lock lock(mutex_);
  const Entry& entry = EntryOf(spec.name());
  const std::optional<int64_t> wanted = VersionOf(spec, entry);
  pb::GetModelStatusResponse response;
  for (const auto& [number, version] : entry.versions) {
    if (number != wanted.value_or(number)) continue;
    pb::ModelVersionStatus& status = *response.add_model_version_status();
    status.set_version(number);
    status.set_state(version.state);
    *status.mutable_status() = version.status;
  }
  if (response.model_version_status().empty())
    Fail(Status::NOT_FOUND, "model '{}' has no {}", spec.name(),
         wanted ? fmt::format("version {}", *wanted) : "versions");
  return response;
}

bool Models::Has(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return models_.contains(name);
}

bool Models::AreReady() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(models_, [](const auto& model) {
    const auto serves = [](const auto& each) { return each.second.state == State::AVAILABLE; };
    return !model.second.is_configured || std::ranges::any_of(model.second.versions, serves);
  });
}

std::map<std::string, int64_t> Models::QueueLengths() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, int64_t> lengths;
  for (const auto& [name, entry] : models_) {
    for (const auto& [number, version] : entry.versions)
      lengths[name] += version.servable ? version.servable->queue_length() : 0;
  }
  return lengths;
}

}  // namespace tfmini::serve

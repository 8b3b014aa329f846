#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/feeds.h"

namespace tfmini::cli {

// A session that has run the nodes of --init, and its call for the feeds that it was last given.
class Runner {
 public:
  // The model, the options and the feeds for --init must outlive it.
  Runner(const Model& model, const Options& options, const Feeds& init_feeds, std::vector<std::string> fetches)
      : model_(model), options_(options), init_feeds_(init_feeds), fetches_(std::move(fetches)) {}

  // Makes the session, unless there is one that no run has changed.
  void Start();
  Call& Prepare(const std::vector<std::string>& feeds);

  // Without --keep-state it gives what a new runner would: if a run has changed the state, the next has a new session.
  NamedTensors Run(const Feeds& feeds);

  std::string Dump(const std::string& pass, const std::vector<std::string>& feeds);

  // No value before the first Prepare.
  std::optional<std::vector<StepInfo>> Explain() const;
  void TakeMessages(std::vector<Message>& messages);

 private:
  const Model& model_;
  const Options& options_;
  const Feeds& init_feeds_;
  std::vector<std::string> fetches_;
  std::optional<Session> session_;
  std::optional<Call> call_;
  std::vector<std::string> call_feeds_;
  bool is_fresh_ = false;
};

}  // namespace tfmini::cli

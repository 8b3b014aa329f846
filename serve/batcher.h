#pragma once

#include <optional>

#include "serve/session_pool.h"

namespace tfmini::serve {

// Runs requests together whose feeds differ only in their first dimension.
//
// The first request of a batch leads it: it waits for the timeout and then for a session, while others join, and runs
// the batch on its own thread. So batches grow with the load, even with no timeout.
class Batcher {
 public:
  struct Settings {
    int64_t most_rows;
    Clock::duration timeout;
    std::function<void(int64_t rows)> count;  // Called for each batch.
  };

  Batcher(SessionPool& pool, Settings settings) : pool_(pool), settings_(std::move(settings)) {}

  // No value if the request must run alone: because its feeds have no common first dimension, or because its batch has
  // failed, which another request may have caused.
  std::optional<std::vector<Tensor>> Run(const Job& job, const std::vector<Tensor>& feeds, const Caller& caller);

 private:
  struct Member;
  struct Batch;
  using Key = std::pair<Job, std::vector<int64_t>>;  // With each feed's rank and other dimensions.

  void Lead(const Key& key, Batch& batch);
  void Close(const Key& key, const Batch& batch);

  SessionPool& pool_;
  Settings settings_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Batch>> open_;
};

}  // namespace tfmini::serve

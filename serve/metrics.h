#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "serve/caller.h"
#include "serve/errors.h"

namespace tfmini::serve {

// Counts for Prometheus. Threads may share it. A model's name must be a configured one or empty, so that requests
// cannot add series.
class Metrics {
 public:
  // `api` and `entrypoint` are literals.
  void CountRequest(const std::string& model, std::string_view api, std::string_view entrypoint, Status::Code code,
                    Clock::duration time);
  void CountBatch(const std::string& model, int64_t rows);

  std::string Text(const std::map<std::string, int64_t>& queue_lengths) const;

 private:
  // Its buckets end at 1, 2, 4 and so on, and the last has no end.
  struct Histogram {
    void Add(int64_t value, size_t buckets);
    void Write(std::string_view name, const std::string& labels, std::string& text) const;

    std::vector<uint64_t> counts;
    uint64_t sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, Status::Code>, uint64_t> requests_;
  std::map<std::tuple<std::string, std::string_view, std::string_view>, Histogram> latencies_;
  std::map<std::string, Histogram> batches_;
};

}  // namespace tfmini::serve

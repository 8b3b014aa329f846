#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "tfmini/session.h"

namespace tfmini::c_api {

// One state of a model, for many threads.
//
// Runs that only read go side by side, each in a session from a pool. A run that writes makes one session the state's
// owner, and all runs then take turns in it. Once writing has stopped, a snapshot of it becomes the pool's model, so
// that restored variables are compiled as constants.
class Runner {
 public:
  struct Names {
    std::vector<std::string> feeds, fetches, targets;
    bool any_shapes = false;
  };
  struct Request {
    const std::string& key;  // Equal keys stand for equal names.
    std::function<Names()> names;
    const std::vector<Tensor>& feeds;
    double timeout_seconds = 0;
    // The graph may read a file that the program names in one of these, or in a feed. May be empty.
    std::function<std::vector<std::string>()> own_texts;
  };

  Runner(Model model, SessionOptions options);
  ~Runner();

  std::vector<Tensor> Run(const Request& request);
  // Adds the nodes of a GraphDef, and keeps the state.
  void Extend(const std::string& graph_def);

 private:
  struct Worker;
  struct Prepared;

  std::unique_ptr<Worker> TakeWorker();
  std::unique_lock<std::shared_mutex> Exclude();
  std::vector<Tensor> RunIn(Worker& worker, Prepared& prepared, const Request& request);
  void PrintMessages(Worker& worker);

  const SessionOptions options_;
  std::mutex turn_;  // A writer holds it while it waits, so that readers cannot starve it.
  std::shared_mutex gate_;
  Model model_;
  std::unique_ptr<Worker> owner_;
  uint64_t reads_ = 0;     // Since the last write.
  uint64_t patience_ = 1;  // The reads before the next snapshot. Each doubles it, since it costs a compilation.

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
  std::set<std::string> warned_;
};

}  // namespace tfmini::c_api

#pragma once

#include <condition_variable>
#include <map>

#include "serve/caller.h"
#include "tfmini/session.h"

namespace tfmini::serve {

// The tensors of a run.
struct Job {
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  bool any_shapes = false;

  auto operator<=>(const Job&) const = default;
};

// Sessions over one model, which threads borrow in the order of their coming.
class SessionPool {
 public:
  struct Worker;

  class Lease {
   public:
    // Waits for a session. Throws if the caller leaves first.
    Lease(SessionPool& pool, const Caller& caller);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Call& Prepare(const Job& job);
    std::vector<Tensor> Run(const Job& job, const std::vector<Tensor>& feeds);

   private:
    SessionPool& pool_;
    const Caller& caller_;
    Worker* worker_ = nullptr;
  };

  // Throws Error if the options do not suit this machine.
  SessionPool(Model model, SessionOptions options, Watchdog& watchdog);
  ~SessionPool();

  // It starts with one. Not while a session is lent.
  void Grow(int count);

 private:
  struct Waiter {
    std::condition_variable served;
    Worker* worker = nullptr;
  };

  Model model_;
  SessionOptions options_;
  Watchdog& watchdog_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::mutex mutex_;
  std::vector<Worker*> idle_;
  std::list<Waiter*> waiters_;
};

}  // namespace tfmini::serve

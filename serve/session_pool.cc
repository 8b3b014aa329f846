#include "serve/session_pool.h"

#include "serve/errors.h"

namespace tfmini::serve {

struct SessionPool::Worker {
  Worker(const Model& model, SessionOptions options, bool logs_warnings)
      : session(model, (options.cancellation = &cancellation, options)), logs_warnings(logs_warnings) {}

  Cancellation cancellation;
  Session session;
  bool logs_warnings;  // The others would repeat them.
  std::map<Job, Call> calls;
};

SessionPool::SessionPool(Model model, SessionOptions options, Watchdog& watchdog)
    : model_(std::move(model)), options_(std::move(options)), watchdog_(watchdog) {
  Grow(1);
}

SessionPool::~SessionPool() = default;

void SessionPool::Grow(int count) {
  while (std::ssize(workers_) < count) {
    workers_.push_back(std::make_unique<Worker>(model_, options_, workers_.empty()));
    idle_.insert(idle_.begin(), workers_.back().get());
  }
}

SessionPool::Lease::Lease(SessionPool& pool, const Caller& caller) : pool_(pool), caller_(caller) {
  std::unique_lock lock(pool_.mutex_);
  if (!pool_.idle_.empty()) {
    worker_ = pool_.idle_.back();
    pool_.idle_.pop_back();
    return;
  }
  Waiter waiter;
  const auto place = pool_.waiters_.insert(pool_.waiters_.end(), &waiter);
  while (!waiter.served.wait_for(lock, 5 * kWatchInterval, [&] { return waiter.worker != nullptr; })) {
    try {
      caller_.ThrowIfLeft();
    } catch (const Refusal&) {
      pool_.waiters_.erase(place);
      throw;
    }
  }
  worker_ = waiter.worker;
}

SessionPool::Lease::~Lease() {
  for (const Message& message : worker_->session.TakeMessages()) {
    if (message.kind == Message::Kind::kPrint) Log(message.text);
    if (message.kind == Message::Kind::kWarning && worker_->logs_warnings) Log("warning: " + message.text);
  }
  worker_->cancellation.Reset();
  const std::scoped_lock lock(pool_.mutex_);
  if (pool_.waiters_.empty()) {
    pool_.idle_.push_back(worker_);
  } else {
    pool_.waiters_.front()->worker = worker_;
    pool_.waiters_.front()->served.notify_one();
    pool_.waiters_.pop_front();
  }
}

Call& SessionPool::Lease::Prepare(const Job& job) {
  constexpr size_t kMostCalls = 32;
  std::map<Job, Call>& calls = worker_->calls;
  if (const auto found = calls.find(job); found != calls.end()) return found->second;
  if (calls.size() == kMostCalls) calls.clear();
  Session& session = worker_->session;
  return calls
      .emplace(job, job.any_shapes ? session.PrepareForAnyShapes(job.feeds, job.fetches)
                                   : session.Prepare(job.feeds, job.fetches))
      .first->second;
}

std::vector<Tensor> SessionPool::Lease::Run(const Job& job, const std::vector<Tensor>& feeds) try {
  const Watchdog::Watch watch(pool_.watchdog_, {&caller_, &worker_->cancellation});
  return Prepare(job).Run(feeds);
} catch (const Error& error) {
  if (error.code() == ErrorCode::kCancelled) caller_.ThrowIfLeft();
  throw;
}

}  // namespace tfmini::serve

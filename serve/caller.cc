#include "serve/caller.h"

#include "serve/errors.h"

namespace tfmini::serve {

void Caller::ThrowIfLeft() const {
  if (Clock::now() >= deadline) Fail(Status::DEADLINE_EXCEEDED, "the request's time is up");
  if (HasLeft()) Fail(Status::CANCELLED, "the client has left");
}

Watchdog::Watch::Watch(Watchdog& watchdog, Watched watched) : watchdog_(watchdog) {
  const std::scoped_lock lock(watchdog_.mutex_);
  entry_ = watchdog_.watched_.insert(watchdog_.watched_.end(), watched);
}

Watchdog::Watch::~Watch() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.watched_.erase(entry_);
}

Watchdog::Watchdog()
    : thread_([this](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(kWatchInterval)) {
          const std::scoped_lock lock(mutex_);
          for (const Watched& each : watched_) {
            if (each.caller->HasLeft()) each.cancellation->Cancel();
          }
        }
      }) {}

void RequestMemory::Charge::Add(uint64_t count, uint64_t bytes_each) {
  uint64_t used = memory_.used_.load();
  do {
    if (count > (memory_.limit_ - used) / bytes_each) {
      Fail(Status::RESOURCE_EXHAUSTED, "the requests in hand would take more than the {} bytes of --max_pending_bytes",
           memory_.limit_);
    }
  } while (!memory_.used_.compare_exchange_weak(used, used + count * bytes_each));
  bytes_ += count * bytes_each;
}

}  // namespace tfmini::serve

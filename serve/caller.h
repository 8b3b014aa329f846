// What bounds a request: its client's patience, and the memory that all requests in hand share.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "tfmini/limits.h"

namespace tfmini::serve {

using Clock = std::chrono::steady_clock;
// How often a caller is asked whether it still waits.
inline constexpr std::chrono::milliseconds kWatchInterval(20);

struct Caller {
  // Any thread may call these.
  bool HasLeft() const { return Clock::now() >= deadline || (has_hung_up && has_hung_up()); }
  void ThrowIfLeft() const;

  Clock::time_point deadline = Clock::time_point::max();
  std::function<bool()> has_hung_up = {};
};

// Cancels the runs whose callers have left.
class Watchdog {
 public:
  struct Watched {
    const Caller* caller;
    Cancellation* cancellation;
  };
  class Watch {
   public:
    Watch(Watchdog& watchdog, Watched watched);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    Watchdog& watchdog_;
    std::list<Watched>::iterator entry_;
  };

  Watchdog();

 private:
  std::mutex mutex_;
  std::list<Watched> watched_;
  std::jthread thread_;
};

class RequestMemory {
 public:
  explicit RequestMemory(uint64_t limit) : limit_(limit) {}

  // One request's part.
  class Charge {
   public:
    explicit Charge(RequestMemory& memory) : memory_(memory) {}
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge() { Clear(); }

    // Throws RESOURCE_EXHAUSTED past the limit.
    void Add(uint64_t count, uint64_t bytes_each = 1);
    void Clear() { memory_.used_ -= std::exchange(bytes_, 0); }

   private:
    RequestMemory& memory_;
    uint64_t bytes_ = 0;
  };

 private:
  uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
};

using Charge = RequestMemory::Charge;

}  // namespace tfmini::serve

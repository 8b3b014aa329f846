// How one thread waits for another: by spinning while the wait is short, and asleep after that.
#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>

namespace tfmini {

using WaitClock = std::chrono::steady_clock;

inline void Pause() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Returns false if `is_ready` did not hold within `patience`. From `yields_after` on, any other thread that wants this
// processor gets it.
template <class Condition>
bool SpinUntil(const Condition& is_ready, WaitClock::duration patience, WaitClock::duration yields_after) {
  constexpr int kSpinsPerLookAtClock = 32;
  for (WaitClock::time_point start;;) {
    for (int spin = 0; spin < kSpinsPerLookAtClock; ++spin) {
      if (is_ready()) return true;
      Pause();
    }
    const WaitClock::time_point now = WaitClock::now();
    if (start == WaitClock::time_point()) start = now;
    if (now - start > patience) return is_ready();
    if (now - start > yields_after) sched_yield();
  }
}

// Ringing takes no lock, so it cannot wait for a thread that the system has set aside. What the condition reads must be
// atomic, and be written and read in sequentially consistent order.
class Bell {
 public:
  template <class Condition>
  void SleepUntil(const Condition& is_ready) {
    while (true) {
      has_sleeper_.store(1);
      if (is_ready()) return;
      syscall(SYS_futex, &has_sleeper_, FUTEX_WAIT_PRIVATE, 1, nullptr, nullptr, 0);
      if (is_ready()) return;
    }
  }

  // To be called after making the condition true.
  void Ring() {
    if (has_sleeper_.load() != 0 && has_sleeper_.exchange(0) != 0) {
      syscall(SYS_futex, &has_sleeper_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
    }
  }

 private:
  std::atomic<int> has_sleeper_ = 0;
};

}  // namespace tfmini

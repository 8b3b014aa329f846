#include "core/team.h"

#include <algorithm>
#include <thread>

#include "core/threads.h"
#include "core/work.h"
#include "core/workers.h"

namespace tfmini {
namespace {

// Some microseconds. A member that is later than that may be waiting for this very processor.
constexpr int kSpinsBeforeYielding = 200;

void Pause() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void RunTeam(int wanted, FunctionRef<void(int, int)> body) {
  if (wanted <= 1 || MaxThreads() == 1) return body(0, 1);
  const ScopedNoStop whole;  // The others would wait for ever for a member that has stopped.
  RunOnEveryThread([&](int member, int threads) {
    if (const int size = std::min(wanted, threads); member < size) body(member, size);
  });
}

void SpinBarrier::Wait() {
  if (marks_.size() == 1) return;
  const uint32_t before = arrivals_++;
  own_.arrivals.store(arrivals_, std::memory_order_release);
  int spins = 0;
  for (const Mark& mark : marks_) {
    while (mark.arrivals.load(std::memory_order_acquire) == before) {
      if (spins == kSpinsBeforeYielding) {
        std::this_thread::yield();
      } else {
        ++spins;
        Pause();
      }
    }
  }
}

}  // namespace tfmini

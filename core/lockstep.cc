#include "core/lockstep.h"

#include "core/waiting.h"

namespace tfmini {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kOver = INT64_MAX - 1;  // After the last phase, or a failed one.

void AdvanceUnlessBegun(Progress& progress, int64_t phase, FunctionRef<bool()> advance) {
  int64_t before = 2 * phase;
  if (progress.halves.load(std::memory_order_relaxed) != before ||
      !progress.halves.compare_exchange_strong(before, before + 1, std::memory_order_acquire)) {
    return;
  }
  try {
    progress.halves.store(advance() ? before + 2 : kOver, std::memory_order_release);
  } catch (...) {
    progress.halves.store(kOver, std::memory_order_release);
    throw;
  }
}

}  // namespace

void AdvanceInLockstep(std::span<Progress> shares, int64_t own, FunctionRef<bool(int64_t)> advance) {
  const int64_t count = std::ssize(shares);
  if (count == 1) {
    while (advance(0)) continue;
    return;
  }
  const WaitClock::time_point start = WaitClock::now();
  for (int64_t phase = 0, phases_seen = 1;; ++phase, ++phases_seen) {
    for (int64_t i = 0, share = own; i < count; ++i, share = share + 1 == count ? 0 : share + 1) {
      AdvanceUnlessBegun(shares[share], phase, [&] { return advance(share); });
    }
    int64_t least = kOver;
    bool is_over = false;
    for (const Progress& other : shares) {
      int64_t halves = 0;
      const auto is_complete = [&] { return (halves = other.halves.load(std::memory_order_acquire)) > 2 * phase + 1; };
      if (!SpinUntil(is_complete, 50us, 50us)) {
        const WaitClock::duration usual_phase = (WaitClock::now() - start) / phases_seen;
        if (!SpinUntil(is_complete, 500us + 2 * usual_phase, 0us)) return;
      }
      least = std::min(least, halves);
      is_over |= halves == kOver;
    }
    if (is_over) return;
    phase = least / 2 - 1;  // A thread that comes late catches up at once.
  }
}

}  // namespace tfmini

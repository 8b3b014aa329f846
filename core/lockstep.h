// Shares of one task that go through many short phases together, where a ParallelFor for each phase would cost too
// much.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "core/function_ref.h"

namespace tfmini {

// How far one share is. Each fills a cache line, so that advancing disturbs no other share's.
struct alignas(64) Progress {
  std::atomic<int64_t> halves = 0;  // Twice the phases that are complete, plus one while a thread is in the next.
};

// To be called once for each share, on any threads at any times, with the same new `shares`. When all calls have
// returned, the task is done. advance(share) does that share's next phase, and returns false after the last; all shares
// have equally many. A phase begins once all shares have completed the one before, and sees what they wrote.
//
// A thread prefers share `own`, and takes over any that nobody has begun, so it does not wait for threads that have not
// started. Where another thread loses its processor in a phase, this one leaves the rest to it.
void AdvanceInLockstep(std::span<Progress> shares, int64_t own, FunctionRef<bool(int64_t share)> advance);

}  // namespace tfmini

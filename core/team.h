// Threads that go through many short steps together, inside one parallel region.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "core/function_ref.h"

namespace tfmini {

// Calls body(member, size) on `size` threads at once. There are at most `wanted`, and there may be fewer than
// MaxThreads() promises. The body must not throw, nor allocate or release arena tensors.
void RunTeam(int wanted, FunctionRef<void(int member, int size)> body);

// One member's view of a barrier. It spins, and gives up its processor when the wait is long.
class SpinBarrier {
 public:
  // How often a member has arrived. Each fills a cache line, so that arriving disturbs no other member's.
  struct alignas(64) Mark {
    std::atomic<uint32_t> arrivals = 0;
  };

  // There is a new mark for each member.
  SpinBarrier(std::span<Mark> marks, int64_t own) : marks_(marks), own_(marks[own]) {}

  // Returns once every member has called it as often. What they wrote before is then visible.
  void Wait();

 private:
  std::span<Mark> marks_;
  Mark& own_;
  uint32_t arrivals_ = 0;
};

}  // namespace tfmini

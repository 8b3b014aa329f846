// A child of fork has only the thread that called it. What the other threads were changing stays half changed there.
#pragma once

#include <atomic>

namespace tfmini {

// While one lives, fork waits in every other thread, for some seconds at most. It goes before any lock that other
// sessions take too, and never on a worker.
class ScopedNoFork {
 public:
  ScopedNoFork();
  ScopedNoFork(const ScopedNoFork&) = delete;
  ScopedNoFork& operator=(const ScopedNoFork&) = delete;
  ~ScopedNoFork();
};

// How many forks lie between this process and the one that loaded the library.
int ForkDepth();

// For an object that one thread at a time uses, for longer than a fork should wait.
class ForkWatch {
 public:
  class Use {
   public:
    explicit Use(ForkWatch& watch) : watch_(watch), outer_(watch.in_use_at_.load(std::memory_order_relaxed)) {
      watch_.in_use_at_.store(ForkDepth(), std::memory_order_relaxed);
      std::atomic_thread_fence(std::memory_order_release);
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { watch_.in_use_at_.store(outer_, std::memory_order_release); }

   private:
    ForkWatch& watch_;
    int outer_;
  };

  // Whether the object was in use when this process was forked. It must then be neither used nor destroyed.
  bool IsTorn() const {
    const int depth = in_use_at_.load(std::memory_order_relaxed);
    return depth != kUnused && depth != ForkDepth();
  }

 private:
  static constexpr int kUnused = -1;
  std::atomic<int> in_use_at_ = kUnused;
};

}  // namespace tfmini

// What one call of the public API brings to all the code below it: limits, reasons to stop, and the default
// floating-point mode. It reaches that code, on the workers too, through a thread-local pointer.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "core/budget.h"
#include "core/float_mode.h"
#include "core/function_ref.h"

namespace tfmini {

struct StopRule {
  double timeout_seconds = 0;  // 0 means none.
  const Cancellation* cancellation = nullptr;

  // Throws Error if the timeout is invalid.
  static StopRule Of(double timeout_seconds, const Cancellation* cancellation);
};

class Work {
 public:
  // Both must outlive it. Inside a Work with the same rule, the time runs on.
  explicit Work(Budget& budget, const StopRule* rule = nullptr);
  // For a call that belongs to no model.
  explicit Work(const Limits& limits);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

  // Null outside any.
  static Work* Current() { return current; }
  // The same, but null if nothing can stop it.
  static const Work* Stoppable() { return current != nullptr && current->rule_ != nullptr ? current : nullptr; }

  Budget& budget() const { return budget_; }
  // Throws Error with kCancelled if it is time to stop. Only for Stoppable().
  void CheckStop() const { CheckStop(*rule_); }
  // The same inside a ScopedNoStop, with the rule from before it.
  void CheckStop(const StopRule& rule) const;
  const StopRule* rule() const { return rule_; }

  // The bytes of strings that the running step has made, and that no tensor is charged for yet.
  std::atomic<uint64_t>& loose_text() { return loose_text_; }

 private:
  friend class ScopedWork;
  friend class ScopedNoStop;

  static constinit inline thread_local Work* current = nullptr;

  ScopedFloatMode float_mode_;
  std::shared_ptr<Budget> own_budget_;
  Budget& budget_;
  Work* outer_ = current;
  int64_t deadline_ns_ = 0;  // 0 means none.
  // These change through `current`, also where the Work itself is const.
  mutable const StopRule* rule_ = nullptr;
  mutable std::atomic<uint64_t> loose_text_ = 0;
};

// Makes a Work, or none, the calling thread's.
class ScopedWork {
 public:
  explicit ScopedWork(Work* work) : outer_(Work::current) { Work::current = work; }
  ScopedWork(const ScopedWork&) = delete;
  ScopedWork& operator=(const ScopedWork&) = delete;
  ~ScopedWork() { Work::current = outer_; }

 private:
  Work* outer_;
};

// For code that cannot be left halfway. Nothing stops the calling thread's Work while this lives.
class ScopedNoStop {
 public:
  ScopedNoStop() : rule_(Work::Stoppable() != nullptr ? std::exchange(Work::current->rule_, nullptr) : nullptr) {}
  ScopedNoStop(const ScopedNoStop&) = delete;
  ScopedNoStop& operator=(const ScopedNoStop&) = delete;
  ~ScopedNoStop() {
    if (rule_ != nullptr) Work::current->rule_ = rule_;
  }

 private:
  const StopRule* rule_;
};

const Budget& DefaultBudget();

inline const Budget& CurrentBudget() {
  return Work::Current() != nullptr ? Work::Current()->budget() : DefaultBudget();
}
inline const Limits& CurrentLimits() { return CurrentBudget().limits(); }

// Throws the Error that says "`what` passes the limit", and how to raise it.
[[noreturn]] inline void FailPastLimit(uint64_t Limits::*limit, std::string_view what) {
  CurrentBudget().FailPast(limit, what);
}

// Throws Error with kCancelled if the calling thread's work is to stop.
inline void CheckStop() {
  if (const Work* work = Work::Stoppable()) work->CheckStop();
}

// Calls body(from, to) on slices that cover [begin, end), with a CheckStop before each. There is one, unless the work
// is long and can be stopped. `cost` is roughly the cycles for an item; a slice is cut no shorter than `least`.
void ForEachSlice(int64_t begin, int64_t end, double cost, int64_t least, FunctionRef<void(int64_t, int64_t)> body);

}  // namespace tfmini

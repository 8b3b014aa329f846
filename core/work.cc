#include "core/work.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "core/errors.h"

namespace tfmini {
namespace {

constexpr double kLongestTimeout = 1e9;  // In seconds. Its nanoseconds fit 63 bits.
constexpr double kCyclesPerSlice = 5e7;

int64_t Nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

StopRule StopRule::Of(double timeout_seconds, const Cancellation* cancellation) {
  if (std::isnan(timeout_seconds) || timeout_seconds < 0) {
    Fail("the timeout must be a number of seconds, or 0 for none, not {}", timeout_seconds);
  }
  return {std::min(timeout_seconds, kLongestTimeout), cancellation};
}

Work::Work(Budget& budget, const StopRule* rule) : budget_(budget) {
  current = this;
  if (rule == nullptr || (rule->timeout_seconds == 0 && rule->cancellation == nullptr)) return;
  rule_ = rule;
  if (outer_ != nullptr && outer_->rule_ == rule) {
    deadline_ns_ = outer_->deadline_ns_;
  } else if (rule->timeout_seconds > 0) {
    deadline_ns_ = Nanoseconds(CLOCK_MONOTONIC) + static_cast<int64_t>(rule->timeout_seconds * 1e9);
  }
}

Work::Work(const Limits& limits) : own_budget_(std::make_shared<Budget>(limits)), budget_(*own_budget_) {
  current = this;
}

Work::~Work() { current = outer_; }

void Work::CheckStop(const StopRule& rule) const {
  if (rule.cancellation != nullptr && rule.cancellation->cancelled()) {
    Fail(ErrorCode::kCancelled, "cancelled by the caller");
  }
  // The coarse clock is cheap to read, and lags by some milliseconds at most.
  if (deadline_ns_ != 0 && Nanoseconds(CLOCK_MONOTONIC_COARSE) >= deadline_ns_) {
    Fail(ErrorCode::kCancelled, "stopped by the timeout of {} seconds; raise it with the option timeout_seconds",
         rule.timeout_seconds);
  }
}

const Budget& DefaultBudget() {
  static const Budget budget(Limits{});
  return budget;
}

void ForEachSlice(int64_t begin, int64_t end, double cost, int64_t least, FunctionRef<void(int64_t, int64_t)> body) {
  const Work* work = Work::Stoppable();
  if (work == nullptr) return body(begin, end);
  const auto fitting = static_cast<int64_t>(kCyclesPerSlice / std::max(cost, 1.0));
  const int64_t slice = std::max({fitting, least, int64_t{1}});
  while (begin < end) {
    work->CheckStop();
    const int64_t next = end - begin < 2 * slice ? end : begin + slice;
    body(begin, next);
    begin = next;
  }
}

}  // namespace tfmini

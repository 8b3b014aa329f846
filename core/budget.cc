#include "core/budget.h"

#include <algorithm>

#include "core/errors.h"
#include "core/machine.h"
#include "core/work.h"

namespace tfmini {
namespace {

// So that sums of limits cannot overflow, nor a node's number.
constexpr uint64_t kLargestLimit = uint64_t{1} << 60;
constexpr uint64_t kMostNodes = uint64_t{1} << 30;

}  // namespace

Budget::Budget(const Limits& limits) : limits_(limits) {
  if (limits.nesting > kDeepestNesting) {
    Fail("the limit nesting may be at most {}, not {}", kDeepestNesting, limits.nesting);
  }
  // The rest is for what is not counted, so that the refusal comes before the system ends the process.
  if (limits.memory_bytes == 0) limits_.memory_bytes = MachineMemory() / 5 * 4;
  if (limits.tensor_bytes == 0) limits_.tensor_bytes = limits_.memory_bytes;
  for (const NamedLimit& limit : kNamedLimits) limits_.*limit.value = std::min(limits_.*limit.value, kLargestLimit);
  limits_.nodes = std::min(limits.nodes, kMostNodes);
}

void Budget::RequireRoom(uint64_t bytes) const {
  const uint64_t used = used_.load(std::memory_order_relaxed);
  if (bytes > limits_.memory_bytes - used) FailForMemory(bytes, used);
}

void Budget::Take(uint64_t bytes) {
  uint64_t used = used_.load(std::memory_order_relaxed);
  do {
    if (bytes > limits_.memory_bytes - used) FailForMemory(bytes, used);
  } while (!used_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
}

void Budget::FailForMemory(uint64_t bytes, uint64_t used) const {
  FailPast(&Limits::memory_bytes, fmt::format("out of memory: taking {} bytes, with {} in use,", bytes, used));
}

void Budget::FailPast(uint64_t Limits::*limit, std::string_view what) const {
  Fail(ErrorCode::kResourceExhausted, "{0} passes the limit {1} of {2}; raise it with Limits::{1}", what,
       std::ranges::find(kNamedLimits, limit, &NamedLimit::value)->name, limits_.*limit);
}

void MemoryCharge::Resize(uint64_t bytes) {
  const uint64_t held = this->bytes();
  if (bytes == held) return;
  if (!budget_) {
    const Work* work = Work::Current();
    if (work == nullptr) return;
    budget_ = work->budget().shared_from_this();
  }
  bytes > held ? budget_->Take(bytes - held) : budget_->GiveBack(held - bytes);
  bytes_.store(bytes, std::memory_order_relaxed);
}

void MemoryCharge::Add(uint64_t bytes) {
  if (!budget_ || bytes == 0) return;
  budget_->Take(bytes);
  bytes_.fetch_add(bytes, std::memory_order_relaxed);
}

void MemoryCharge::Swap(MemoryCharge& other) noexcept {
  budget_.swap(other.budget_);
  const uint64_t own = bytes();
  bytes_.store(other.bytes(), std::memory_order_relaxed);
  other.bytes_.store(own, std::memory_order_relaxed);
}

}  // namespace tfmini

// A model's limits, and the memory that it and its sessions hold.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "tfmini/limits.h"

namespace tfmini {

// Reading and destroying what nests takes stack.
inline constexpr uint64_t kDeepestNesting = 1000;

// Safe for threads.
class Budget : public std::enable_shared_from_this<Budget> {
 public:
  // Fills in the limits that are 0. Throws Error if one is invalid.
  explicit Budget(const Limits& limits);

  const Limits& limits() const { return limits_; }

  // These two throw Error if so many more bytes would pass the limit.
  void RequireRoom(uint64_t bytes) const;
  void Take(uint64_t bytes);
  void GiveBack(uint64_t bytes) { used_.fetch_sub(bytes, std::memory_order_relaxed); }

  // Throws the Error that says "`what` passes the limit", and how to raise it.
  [[noreturn]] void FailPast(uint64_t Limits::*limit, std::string_view what) const;

 private:
  [[noreturn]] void FailForMemory(uint64_t bytes, uint64_t used) const;

  Limits limits_;
  std::atomic<uint64_t> used_ = 0;
};

// Bytes that count against a budget while this lives. The budget is that of the Work in which it first grows; outside
// any, nothing is counted. What grows throws Error past the limit, and is then as it was.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  explicit MemoryCharge(uint64_t bytes) { Resize(bytes); }
  MemoryCharge(const MemoryCharge& other) : MemoryCharge(other.bytes()) {}
  MemoryCharge(MemoryCharge&& other) noexcept { Swap(other); }
  MemoryCharge& operator=(MemoryCharge other) noexcept {
    Swap(other);
    return *this;
  }
  ~MemoryCharge() {
    if (budget_) budget_->GiveBack(bytes());
  }

  uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  void Resize(uint64_t bytes);
  // Threads may call this at once. It does nothing unless the charge has a budget already.
  void Add(uint64_t bytes);

 private:
  void Swap(MemoryCharge& other) noexcept;

  std::shared_ptr<Budget> budget_;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace tfmini

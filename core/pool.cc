#include "core/pool.h"

#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/machine.h"
#include "core/waiting.h"

namespace tfmini {
namespace {

using namespace std::chrono_literals;
using Duration = WaitClock::duration;
using Time = WaitClock::time_point;

// Waking a thread takes tens of microseconds, which is longer than many steps.
constexpr Duration kWorkerSpin = 2ms;
constexpr Duration kWorkerYieldsAfter = 50us;
constexpr Duration kCallerSpin = 300us;

// One call of RunParts. Each hired worker has a part of its own, so they meet in no cache line unless there are more.
struct Job {
  void RunSpareParts() {
    if (first_spare == parts) return;
    for (int part = 0; (part = first_spare + spares_taken.fetch_add(1, std::memory_order_relaxed)) < parts;) body(part);
  }

  FunctionRef<void(int)> body;
  int parts;
  int first_spare;
  std::atomic<int> spares_taken = 0;
};

class Worker {
 public:
  // False if the system refuses the thread.
  bool Start() {
    // The host's signals are for the host's threads, but a fault belongs to the thread that makes it.
    sigset_t blocked;
    sigset_t own;
    sigfillset(&blocked);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF}) sigdelset(&blocked, signal);
    const cpu_set_t processors = UsableProcessors();
    pthread_sigmask(SIG_SETMASK, &blocked, &own);
    pthread_t thread{};
    const auto serve = [](void* worker) -> void* { static_cast<Worker*>(worker)->Serve(); };
    const bool started = pthread_create(&thread, nullptr, serve, this) == 0;
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
    if (!started) return false;
    pthread_setaffinity_np(thread, sizeof processors, &processors);
    pthread_getcpuclockid(thread, &cpu_clock_);
    pthread_detach(thread);
    return true;
  }

  bool IsResting(Time now) const { return now < rests_until_.load(std::memory_order_relaxed); }

  // False if another caller has it.
  bool Hire() { return !is_hired_.exchange(true, std::memory_order_acquire); }
  void Dismiss() { is_hired_.store(false, std::memory_order_release); }

  // A plain store, so that the offers to all workers travel at once. A fence and Wake must follow.
  void Offer(Job& job, int part) {
    part_ = part;
    mailbox_.store(&job, std::memory_order_release);
  }
  void Wake() { offered_.Ring(); }

  // Returns whether the worker had not begun, and now never will.
  bool Withdraw(Job& job) {
    void* offer = &job;
    return mailbox_.load() == offer && mailbox_.compare_exchange_strong(offer, nullptr);
  }

  // Returns once the worker has no more to do with a job that it has begun, or that has been withdrawn.
  void Await(Job& job, Time job_start) {
    const auto is_done = [&] { return mailbox_.load() != Accepted(&job); };
    if (SpinUntil(is_done, kCallerSpin, kCallerSpin)) return;
    const Time start = WaitClock::now();
    const Duration cpu_before = CpuTime();
    done_.SleepUntil(is_done);
    const Time end = WaitClock::now();
    const Duration lost = end - start - (CpuTime() - cpu_before);
    if (lost > start - job_start) Rest(end, lost);
  }

 private:
  static void* Accepted(void* job) { return static_cast<char*>(job) + 1; }

  [[noreturn]] void Serve() {
    pthread_setname_np(pthread_self(), "tfmini");
    std::fesetenv(FE_DFL_ENV);
    void* job = nullptr;
    const auto has_offer = [&] { return (job = mailbox_.load()) != nullptr; };
    while (true) {
      if (!SpinUntil(has_offer, kWorkerSpin, kWorkerYieldsAfter)) offered_.SleepUntil(has_offer);
      if (!mailbox_.compare_exchange_strong(job, Accepted(job))) continue;
      static_cast<Job*>(job)->body(part_);
      static_cast<Job*>(job)->RunSpareParts();
      mailbox_.store(nullptr);
      done_.Ring();
    }
  }

  Duration CpuTime() const {
    timespec time{};
    clock_gettime(cpu_clock_, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  // The worker lost its processor in the middle of a part, and so cost the caller more than it saved. Once is chance.
  // If it happens again soon, another program wants that processor, and the worker gets no jobs for ever longer.
  void Rest(Time now, Duration lost) {
    constexpr int kSoon = 8;  // These count times the loss.
    constexpr int kFirstRest = 8;
    constexpr int kLongestRest = 128;
    const bool is_again = now - rests_until_.load(std::memory_order_relaxed) < kSoon * lost;
    const int factor = is_again ? std::clamp(4 * rest_factor_.load(), kFirstRest, kLongestRest) : 0;
    rest_factor_ = factor;
    rests_until_.store(now + std::min<Duration>(factor * lost, 1s), std::memory_order_relaxed);
  }

  // Null, a Job that is on offer, or Accepted(job).
  alignas(64) std::atomic<void*> mailbox_ = nullptr;
  int part_ = 0;
  alignas(64) Bell offered_;
  Bell done_;
  // Only callers touch these.
  alignas(64) std::atomic<bool> is_hired_ = false;
  std::atomic<Time> rests_until_ = Time();
  std::atomic<int> rest_factor_ = 0;
  clockid_t cpu_clock_ = 0;
};

// Workers are made when a job finds too few free ones, and last as long as the process.
class Pool {
 public:
  void Run(int parts, FunctionRef<void(int)> body) {
    // So that callers that run side by side each keep to their own workers.
    constinit thread_local int first_choice = 0;
    const Time start = WaitClock::now();
    Worker* hired[kMaxThreads];
    int count = 0;
    int wanted = parts - 1;
    const auto hire = [&](int index) {
      if (Worker& worker = *workers_[index]; !worker.IsResting(start)) {
        if (!worker.Hire()) return;
        hired[count++] = &worker;
      }
      if (wanted-- == parts - 1) first_choice = index;
    };
    int size = size_.load(std::memory_order_acquire);
    for (int i = 0, first = first_choice; i < size && wanted > 0; ++i) hire((first + i) % size);
    while (wanted > 0 && Grow(size, parts, start)) hire(size++);

    Job job = {body, parts, count + 1};
    for (int i = 0; i < count; ++i) hired[i]->Offer(job, i + 1);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    for (int i = 0; i < count; ++i) hired[i]->Wake();
    body(0);
    job.RunSpareParts();
    for (int i = count - 1; i >= 0; --i) {
      if (hired[i]->Withdraw(job)) body(i + 1);
    }
    for (int i = 0; i < count; ++i) {
      hired[i]->Await(job, start);
      hired[i]->Dismiss();
    }
  }

  void ForgetWorkers() {
    size_ = 0;
    processors_ = 0;
    next_try_ = Time();
    is_growing_.clear();
  }

 private:
  // Whether there is a worker `index` now. Callers that run side by side get no more than the machine has room for.
  bool Grow(int index, int parts, Time now) {
    if (is_growing_.test_and_set(std::memory_order_acquire)) return false;
    if (processors_ == 0) processors_ = std::min(AvailableProcessors(), kMaxThreads);
    if (index == size_ && index + 1 < std::max(parts, processors_) && now >= next_try_) {
      if (workers_[index].emplace().Start()) {
        size_.store(index + 1, std::memory_order_release);
      } else {
        next_try_ = now + 100ms;
      }
    }
    is_growing_.clear(std::memory_order_release);
    return index < size_;
  }

  std::optional<Worker> workers_[kMaxThreads];
  std::atomic<int> size_ = 0;
  alignas(64) std::atomic_flag is_growing_;  // It guards the rest.
  int processors_ = 0;
  Time next_try_;
};

constinit Pool pool;
[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, [] { pool.ForgetWorkers(); });

}  // namespace

void RunParts(int parts, FunctionRef<void(int)> body) { parts == 1 ? body(0) : pool.Run(parts, body); }

}  // namespace tfmini

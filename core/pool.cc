#include "core/pool.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <bitset>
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

// One call of RunParts.
class alignas(64) Job {
 public:
  Job(int parts, FunctionRef<void(int)> body) : body_(body), parts_(parts) {
    for (int word = 0; word < words(); ++word) {
      const int count = std::min(parts - word * 64, 64);
      const uint64_t callers = word == 0 ? 1 : 0;
      unclaimed_[word].store((~uint64_t{0} >> (64 - count)) - callers, std::memory_order_relaxed);
    }
  }

  void RunAsCaller() {
    body_(0);
    Steal();
  }

  void RunAsWorker(int worker) {
    RunIfUnclaimed(1 + worker % (parts_ - 1));
    Steal();
  }

 private:
  int words() const { return (parts_ + 63) / 64; }

  void RunIfUnclaimed(int part) {
    const uint64_t bit = uint64_t{1} << part % 64;
    if ((unclaimed_[part / 64].fetch_and(~bit, std::memory_order_relaxed) & bit) != 0) body_(part);
  }

  void Steal() {
    for (int word = 0; word < words(); ++word) {
      while (const uint64_t left = unclaimed_[word].load(std::memory_order_relaxed)) {
        RunIfUnclaimed(word * 64 + std::countr_zero(left));
      }
    }
  }

  FunctionRef<void(int)> body_;
  int parts_;
  std::atomic<uint64_t> unclaimed_[kMaxThreads / 64];
};

class Worker {
 public:
  // False if the system refuses the thread.
  bool Start(int index) {
    index_ = index;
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

  // False if it has another job.
  bool Offer(Job& job) {
    void* idle = nullptr;
    if (!mailbox_.compare_exchange_strong(idle, &job)) return false;
    offered_.Ring();
    return true;
  }

  // Returns once the worker has no more to do with the job, whose parts have all been claimed.
  void Release(Job& job, Time job_start) {
    if (void* offer = &job; mailbox_.load() == offer && mailbox_.compare_exchange_strong(offer, nullptr)) return;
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
      static_cast<Job*>(job)->RunAsWorker(index_);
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
  Bell offered_;
  Bell done_;
  alignas(64) std::atomic<Time> rests_until_ = Time();
  std::atomic<int> rest_factor_ = 0;
  int index_ = 0;
  clockid_t cpu_clock_ = 0;
};

// Workers are made when a job finds too few free ones, and last as long as the process.
class Pool {
 public:
  void Run(int parts, FunctionRef<void(int)> body) {
    // So that callers that run side by side each keep to their own workers.
    constinit thread_local int first_choice = 0;
    Job job(parts, body);
    const Time start = WaitClock::now();
    std::bitset<kMaxThreads> hired;
    int wanted = parts - 1;
    const auto hire = [&](int index) {
      if (!workers_[index]->IsResting(start) && !(hired[index] = workers_[index]->Offer(job))) return;
      if (wanted-- == parts - 1) first_choice = index;
    };
    int size = size_.load(std::memory_order_acquire);
    for (int i = 0, first = first_choice; i < size && wanted > 0; ++i) hire((first + i) % size);
    while (wanted > 0 && Grow(size, parts, start)) hire(size++);
    job.RunAsCaller();
    for (int index = 0; index < size; ++index) {
      if (hired[index]) workers_[index]->Release(job, start);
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
      if (workers_[index].emplace().Start(index)) {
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

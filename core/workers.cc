#include "core/workers.h"

#include <omp.h>
#include <pthread.h>

#include <mutex>
#include <system_error>
#include <vector>

#include "core/errors.h"
#include "core/threads.h"
#include "core/work.h"

namespace tfmini {
namespace {

constinit thread_local HostFloatMode worker_mode;

// OpenMP has a team for each thread that uses it.
thread_local int largest_team = 1;
thread_local bool team_was_lost = false;

// libgomp ends the process when it cannot create a thread, so as many are tried first.
void RequireThreads(int threads) {
  [[maybe_unused]] static const int watches_forks =
      pthread_atfork(nullptr, nullptr, [] { team_was_lost = largest_team > 1; });
  std::vector<pthread_t> started;
  started.reserve(threads);
  std::mutex gate;
  const auto wait = [](void* mutex) -> void* {
    const std::scoped_lock passed(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  int fault = 0;
  gate.lock();
  for (int i = largest_team; i < threads && fault == 0; ++i) {
    pthread_t thread{};
    fault = pthread_create(&thread, nullptr, wait, &gate);
    if (fault == 0) started.push_back(thread);
  }
  gate.unlock();
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  if (fault != 0) {
    Fail(ErrorCode::kResourceExhausted, "the system gives only {} of {} threads ({}); ask for fewer with --threads",
         largest_team + started.size(), threads, std::generic_category().message(fault));
  }
  largest_team = threads;
}

}  // namespace

void RunOnEveryThread(FunctionRef<void(int, int)> body) {
  Work* const work = Work::Current();
  if (work != nullptr && work->workers_ == 0) {
    const int threads = MaxThreads();
    if (threads > largest_team) RequireThreads(threads);
    work->workers_ = threads;
    work->host_teams_are_dynamic_ = omp_get_dynamic() != 0;
    if (work->host_teams_are_dynamic_) omp_set_dynamic(0);
  }
  // The team always has its full size: libgomp ends and restarts threads when the size changes.
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const ScopedWork joined(work);
    if (work != nullptr && thread != 0 && worker_mode.Suspend()) work->changed_a_worker_ = true;
    body(thread, omp_get_num_threads());
  }
}

bool WorkersWereLostInFork() { return team_was_lost; }

void PrepareWorkers() {
  const Work* work = Work::Current();
  if (work != nullptr && work->workers_ == 0 && MaxThreads() > 1) RunOnEveryThread([](int, int) {});
}

void Work::ReleaseWorkers() const {
  if (changed_a_worker_) {
#pragma omp parallel num_threads(workers_)
    worker_mode.Resume();
  }
  if (host_teams_are_dynamic_) omp_set_dynamic(1);
}

}  // namespace tfmini

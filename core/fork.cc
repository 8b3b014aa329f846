#include "core/fork.h"

#include <pthread.h>

#include <ctime>

namespace tfmini {
namespace {

constexpr int kMostSecondsToWait = 10;

// A waiting fork goes first, so that threads which keep planning cannot hold it up for ever.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

constinit pthread_rwlock_t gate = kOpenGate;
constinit thread_local int scopes = 0;
constinit thread_local bool closed_the_gate = false;
constinit int fork_depth = 0;

// A plug-in may fork from inside a scope, and cannot wait for itself. The wait has an end, since the work that it waits
// for may in turn need the forking thread.
void BeforeFork() {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kMostSecondsToWait;
  closed_the_gate = scopes == 0 && pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

void InParent() {
  if (closed_the_gate) pthread_rwlock_unlock(&gate);
}

void InChild() {
  ++fork_depth;
  gate = kOpenGate;
  if (scopes != 0) pthread_rwlock_rdlock(&gate);
}

[[maybe_unused]] const int watches_forks = pthread_atfork(BeforeFork, InParent, InChild);

}  // namespace

ScopedNoFork::ScopedNoFork() {
  if (scopes++ == 0) pthread_rwlock_rdlock(&gate);
}

ScopedNoFork::~ScopedNoFork() {
  if (--scopes == 0) pthread_rwlock_unlock(&gate);
}

int ForkDepth() { return fork_depth; }

}  // namespace tfmini

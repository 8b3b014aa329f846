// OpenMP's threads, which belong to the host as much as to tfmini. From their first use in a Work until its end, they
// are in the default floating-point mode, and the team has a fixed size.
#pragma once

#include "core/function_ref.h"

namespace tfmini {

// Calls body(thread, threads) on the whole team, inside the caller's Work. The body must not throw.
// Throws Error if the system refuses the threads.
void RunOnEveryThread(FunctionRef<void(int thread, int threads)> body);

// Whether the calling thread had workers when its process was forked. OpenMP would wait for them for ever.
bool WorkersWereLostInFork();

// To be called before a library runs parallel regions of its own. Throws as above.
void PrepareWorkers();

}  // namespace tfmini

// The process's one pool of worker threads, which all sessions and the GPU module share.
#pragma once

#include "core/function_ref.h"

namespace tfmini {

inline constexpr int kMaxThreads = 1024;

// Calls body(part) once for each part below `parts`, which is at most kMaxThreads. The body must not throw.
//
// The calling thread takes part 0, and each of up to `parts - 1` free workers takes the part that it took last time,
// whose data is in its cache. Once it is done, the caller takes the parts that nobody has begun. So the call never
// waits for a worker that has not started, and any two parts may run one after the other. If the system refuses a
// thread, there are fewer workers. The child of a fork gets new ones.
void RunParts(int parts, FunctionRef<void(int part)> body);

}  // namespace tfmini

#pragma once

#include "registry/dispatch/kernel_choice.h"

namespace tfmini {

// Thrown where the body to fall back on is a loop, which only the executor can run. The call then undoes the run, and
// repeats it with the plan that keeps its loops. It is no std::exception, so nothing in between takes it for an error.
struct LoopNeeded {};

// The last choice for a fused node: the kernel that runs its body.
KernelChoice::Candidate BodyCandidate(const NodeView& node, HostBackends backends);

}  // namespace tfmini

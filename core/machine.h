// How much of the machine this process may use.
#pragma once

#include <sched.h>

#include <cstdint>

namespace tfmini {

// The least of the installed memory, the limits of the process's cgroups, and its limits on address space and data.
uint64_t MachineMemory();

// The processors that the calling thread's helpers may run on.
cpu_set_t UsableProcessors();

// How many those are, or the CPU quota of the process's cgroups if that is less.
int AvailableProcessors();

}  // namespace tfmini

#pragma once

#include <cstdint>

namespace tfmini {

// The least of the machine's memory, the limits of the process's cgroups, and its limits on address space and data.
uint64_t MachineMemory();

}  // namespace tfmini

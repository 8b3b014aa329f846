#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// The plain kernels, which are the reference for all others.
void RegisterCpuKernels(KernelTable& kernels);

}  // namespace tfmini

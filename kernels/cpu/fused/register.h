#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

// The ops of registry/epilogue.h, each as its parts in turn.
void RegisterFusedKernels(KernelTable& kernels);

}  // namespace tfmini

#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterDebuggingKernels(KernelTable& kernels);
void RegisterVariableKernels(KernelTable& kernels);

// The ops that run for their effect.
inline void RegisterStateKernels(KernelTable& kernels) {
  RegisterDebuggingKernels(kernels);
  RegisterVariableKernels(kernels);
}

}  // namespace tfmini

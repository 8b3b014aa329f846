#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

void RegisterStatefulRandomKernels(KernelTable& kernels);
void RegisterStatelessRandomKernels(KernelTable& kernels);

inline void RegisterRandomKernels(KernelTable& kernels) {
  RegisterStatefulRandomKernels(kernels);
  RegisterStatelessRandomKernels(kernels);
}

}  // namespace tfmini

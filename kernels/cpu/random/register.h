#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterFractionalPoolKernels(KernelTable& kernels);
void RegisterGeneratorKernels(KernelTable& kernels);
void RegisterStatefulRandomKernels(KernelTable& kernels);
void RegisterStatelessRandomKernels(KernelTable& kernels);

inline void RegisterRandomKernels(KernelTable& kernels) {
  RegisterFractionalPoolKernels(kernels);
  RegisterGeneratorKernels(kernels);
  RegisterStatefulRandomKernels(kernels);
  RegisterStatelessRandomKernels(kernels);
}

}  // namespace tfmini

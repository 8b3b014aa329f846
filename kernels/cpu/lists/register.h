#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterContainerKernels(KernelTable& kernels);
void RegisterOptionalKernels(KernelTable& kernels);
void RegisterStackKernels(KernelTable& kernels);
void RegisterTensorArrayKernels(KernelTable& kernels);
void RegisterTensorListKernels(KernelTable& kernels);

// The ops on objects that hold tensors during a run.
inline void RegisterListKernels(KernelTable& kernels) {
  RegisterContainerKernels(kernels);
  RegisterOptionalKernels(kernels);
  RegisterStackKernels(kernels);
  RegisterTensorArrayKernels(kernels);
  RegisterTensorListKernels(kernels);
}

}  // namespace tfmini

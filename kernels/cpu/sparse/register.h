#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

void RegisterCrossKernels(KernelTable& kernels);
void RegisterRaggedKernels(KernelTable& kernels);
void RegisterRaggedVariantKernels(KernelTable& kernels);
void RegisterSetKernels(KernelTable& kernels);
void RegisterSparseArithmeticKernels(KernelTable& kernels);
void RegisterSparseLayoutKernels(KernelTable& kernels);

inline void RegisterSparseKernels(KernelTable& kernels) {
  RegisterCrossKernels(kernels);
  RegisterRaggedKernels(kernels);
  RegisterRaggedVariantKernels(kernels);
  RegisterSetKernels(kernels);
  RegisterSparseArithmeticKernels(kernels);
  RegisterSparseLayoutKernels(kernels);
}

}  // namespace tfmini

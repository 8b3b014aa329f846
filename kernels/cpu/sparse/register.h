#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterCountKernels(KernelTable& kernels);
void RegisterCrossKernels(KernelTable& kernels);
void RegisterRaggedKernels(KernelTable& kernels);
void RegisterRaggedVariantKernels(KernelTable& kernels);
void RegisterSetKernels(KernelTable& kernels);
void RegisterSparseArithmeticKernels(KernelTable& kernels);
void RegisterSparseSerializationKernels(KernelTable& kernels);
void RegisterSparseLayoutKernels(KernelTable& kernels);

inline void RegisterSparseKernels(KernelTable& kernels) {
  RegisterCountKernels(kernels);
  RegisterCrossKernels(kernels);
  RegisterRaggedKernels(kernels);
  RegisterRaggedVariantKernels(kernels);
  RegisterSetKernels(kernels);
  RegisterSparseArithmeticKernels(kernels);
  RegisterSparseSerializationKernels(kernels);
  RegisterSparseLayoutKernels(kernels);
}

}  // namespace tfmini

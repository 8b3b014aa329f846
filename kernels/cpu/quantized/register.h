#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterFakeQuantKernels(KernelTable& kernels);
void RegisterQuantizeKernels(KernelTable& kernels);
void RegisterQuantizedArithmeticKernels(KernelTable& kernels);
void RegisterQuantizedArrayKernels(KernelTable& kernels);
void RegisterQuantizedImageKernels(KernelTable& kernels);

inline void RegisterQuantizedKernels(KernelTable& kernels) {
  RegisterFakeQuantKernels(kernels);
  RegisterQuantizeKernels(kernels);
  RegisterQuantizedArithmeticKernels(kernels);
  RegisterQuantizedArrayKernels(kernels);
  RegisterQuantizedImageKernels(kernels);
}

}  // namespace tfmini

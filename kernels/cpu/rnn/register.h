#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterBlockCellKernels(KernelTable& kernels);
void RegisterBlockCellGradientKernels(KernelTable& kernels);
void RegisterCudnnRnnKernels(KernelTable& kernels);
void RegisterCudnnRnnParamsKernels(KernelTable& kernels);
void RegisterRecurrentKernels(KernelTable& kernels);

inline void RegisterRnnKernels(KernelTable& kernels) {
  RegisterBlockCellKernels(kernels);
  RegisterBlockCellGradientKernels(kernels);
  RegisterCudnnRnnKernels(kernels);
  RegisterCudnnRnnParamsKernels(kernels);
  RegisterRecurrentKernels(kernels);
}

}  // namespace tfmini

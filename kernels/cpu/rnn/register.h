#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

void RegisterBlockCellKernels(KernelTable& kernels);
void RegisterCudnnRnnKernels(KernelTable& kernels);
void RegisterCudnnRnnParamsKernels(KernelTable& kernels);

inline void RegisterRnnKernels(KernelTable& kernels) {
  RegisterBlockCellKernels(kernels);
  RegisterCudnnRnnKernels(kernels);
  RegisterCudnnRnnParamsKernels(kernels);
}

}  // namespace tfmini

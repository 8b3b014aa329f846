#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterBatchNormKernels(KernelTable& kernels);
void RegisterConvolutionKernels(KernelTable& kernels);
void RegisterDilationKernels(KernelTable& kernels);
void RegisterLrnKernels(KernelTable& kernels);
void RegisterPatchKernels(KernelTable& kernels);
void RegisterPoolingKernels(KernelTable& kernels);
void RegisterSoftmaxKernels(KernelTable& kernels);

inline void RegisterNnKernels(KernelTable& kernels) {
  RegisterBatchNormKernels(kernels);
  RegisterConvolutionKernels(kernels);
  RegisterDilationKernels(kernels);
  RegisterLrnKernels(kernels);
  RegisterPatchKernels(kernels);
  RegisterPoolingKernels(kernels);
  RegisterSoftmaxKernels(kernels);
}

}  // namespace tfmini

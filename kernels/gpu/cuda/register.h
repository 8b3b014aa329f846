#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini::gpu {

void RegisterElementwiseKernels(KernelTable& kernels);
void RegisterAttentionKernel(KernelTable& kernels);
void RegisterFusedKernels(KernelTable& kernels);
void RegisterReductionKernels(KernelTable& kernels);
void RegisterConcatKernels(KernelTable& kernels);
void RegisterRearrangeKernels(KernelTable& kernels);
void RegisterPadKernels(KernelTable& kernels);
void RegisterIndexingKernels(KernelTable& kernels);
void RegisterSortingKernels(KernelTable& kernels);
void RegisterComplexKernels(KernelTable& kernels);
void RegisterImageKernels(KernelTable& kernels);

}  // namespace tfmini::gpu

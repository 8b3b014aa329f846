#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterBlockKernels(KernelTable& kernels);
void RegisterConcatKernels(KernelTable& kernels);
void RegisterDiagonalKernels(KernelTable& kernels);
void RegisterFillKernels(KernelTable& kernels);
void RegisterGatherKernels(KernelTable& kernels);
void RegisterIndexArithmeticKernels(KernelTable& kernels);
void RegisterPadKernels(KernelTable& kernels);
void RegisterRearrangeKernels(KernelTable& kernels);
void RegisterScatterKernels(KernelTable& kernels);
void RegisterSearchKernels(KernelTable& kernels);
void RegisterShapeKernels(KernelTable& kernels);
void RegisterSliceKernels(KernelTable& kernels);
void RegisterTopKKernels(KernelTable& kernels);
void RegisterUniqueKernels(KernelTable& kernels);

// The ops that move elements about, and those that compute on shapes and indices.
inline void RegisterArrayKernels(KernelTable& kernels) {
  RegisterBlockKernels(kernels);
  RegisterConcatKernels(kernels);
  RegisterDiagonalKernels(kernels);
  RegisterFillKernels(kernels);
  RegisterGatherKernels(kernels);
  RegisterIndexArithmeticKernels(kernels);
  RegisterPadKernels(kernels);
  RegisterRearrangeKernels(kernels);
  RegisterScatterKernels(kernels);
  RegisterSearchKernels(kernels);
  RegisterShapeKernels(kernels);
  RegisterSliceKernels(kernels);
  RegisterTopKKernels(kernels);
  RegisterUniqueKernels(kernels);
}

}  // namespace tfmini

#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterCtcDecoderKernels(KernelTable& kernels);
void RegisterCtcLossKernels(KernelTable& kernels);
void RegisterEditDistanceKernels(KernelTable& kernels);
void RegisterGatherTreeKernels(KernelTable& kernels);

inline void RegisterSequenceKernels(KernelTable& kernels) {
  RegisterCtcDecoderKernels(kernels);
  RegisterCtcLossKernels(kernels);
  RegisterEditDistanceKernels(kernels);
  RegisterGatherTreeKernels(kernels);
}

}  // namespace tfmini

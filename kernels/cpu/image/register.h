#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterBoxDrawingKernels(KernelTable& kernels);
void RegisterColorKernels(KernelTable& kernels);
void RegisterCropKernels(KernelTable& kernels);
void RegisterFilteredResizeKernels(KernelTable& kernels);
void RegisterProjectiveKernels(KernelTable& kernels);
void RegisterResizeKernels(KernelTable& kernels);
void RegisterSuppressionKernels(KernelTable& kernels);

inline void RegisterImageKernels(KernelTable& kernels) {
  RegisterBoxDrawingKernels(kernels);
  RegisterColorKernels(kernels);
  RegisterCropKernels(kernels);
  RegisterFilteredResizeKernels(kernels);
  RegisterProjectiveKernels(kernels);
  RegisterResizeKernels(kernels);
  RegisterSuppressionKernels(kernels);
}

}  // namespace tfmini

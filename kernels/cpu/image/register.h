#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterBoxDrawingKernels(KernelTable& kernels);
void RegisterColorKernels(KernelTable& kernels);
void RegisterComponentKernels(KernelTable& kernels);
void RegisterCropKernels(KernelTable& kernels);
void RegisterCropGradientKernels(KernelTable& kernels);
void RegisterFilteredResizeKernels(KernelTable& kernels);
void RegisterProjectiveKernels(KernelTable& kernels);
void RegisterResamplerKernels(KernelTable& kernels);
void RegisterResizeKernels(KernelTable& kernels);
void RegisterSuppressionKernels(KernelTable& kernels);

inline void RegisterImageKernels(KernelTable& kernels) {
  RegisterBoxDrawingKernels(kernels);
  RegisterColorKernels(kernels);
  RegisterComponentKernels(kernels);
  RegisterCropKernels(kernels);
  RegisterCropGradientKernels(kernels);
  RegisterFilteredResizeKernels(kernels);
  RegisterProjectiveKernels(kernels);
  RegisterResamplerKernels(kernels);
  RegisterResizeKernels(kernels);
  RegisterSuppressionKernels(kernels);
}

}  // namespace tfmini

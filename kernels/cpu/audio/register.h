#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterFftKernels(KernelTable& kernels);
void RegisterSpectrogramKernels(KernelTable& kernels);
void RegisterWavKernels(KernelTable& kernels);

inline void RegisterAudioKernels(KernelTable& kernels) {
  RegisterFftKernels(kernels);
  RegisterSpectrogramKernels(kernels);
  RegisterWavKernels(kernels);
}

}  // namespace tfmini

#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterBatchingKernels(KernelTable& kernels);
void RegisterIteratorKernels(KernelTable& kernels);
void RegisterMappingKernels(KernelTable& kernels);
void RegisterSequencingKernels(KernelTable& kernels);

// The ops of tf.data that work in memory. All run on the calling thread, an element at a time.
inline void RegisterDataKernels(KernelTable& kernels) {
  RegisterBatchingKernels(kernels);
  RegisterIteratorKernels(kernels);
  RegisterMappingKernels(kernels);
  RegisterSequencingKernels(kernels);
}

}  // namespace tfmini

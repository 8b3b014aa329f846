#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

void RegisterTensorArrayKernels(KernelTable& kernels);

// The ops on objects that hold tensors during a run.
inline void RegisterListKernels(KernelTable& kernels) { RegisterTensorArrayKernels(kernels); }

}  // namespace tfmini

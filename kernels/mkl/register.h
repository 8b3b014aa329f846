#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// The kernels on oneDNN. Each has a plain kernel behind it for what it declines.
void RegisterMklKernels(KernelTable& kernels);

void RegisterMklConvolution(KernelTable& kernels);
void RegisterMklCopies(KernelTable& kernels);
void RegisterMklMatMul(KernelTable& kernels);
void RegisterMklPooling(KernelTable& kernels);
void RegisterMklRnn(KernelTable& kernels);

}  // namespace tfmini

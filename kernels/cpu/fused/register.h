#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterAttentionKernels(KernelTable& kernels);
void RegisterChainKernels(KernelTable& kernels);
void RegisterDiagonalMaskKernels(KernelTable& kernels);
void RegisterJoinedGatherKernels(KernelTable& kernels);
void RegisterLayerNormKernels(KernelTable& kernels);

}  // namespace tfmini

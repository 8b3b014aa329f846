#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// The ops of registry/ops/epilogue.h, each as its parts in turn.
void RegisterFusedKernels(KernelTable& kernels);

// Each adds a fast kernel, and behind it the one below.
void RegisterAttentionKernels(KernelTable& kernels);
void RegisterChainKernels(KernelTable& kernels);
void RegisterLayerNormKernels(KernelTable& kernels);
// For an op that carries its parts; see ir/body.h.
void RegisterPartsKernel(KernelTable& kernels, std::string_view op);

}  // namespace tfmini

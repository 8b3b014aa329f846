#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// Registers nothing where the processor has no SIMD that these kernels are built for.
void RegisterTunedKernels(KernelTable& kernels);

namespace tuned {

constexpr KernelTraits Traits(std::string_view name) {
  return {.types = {DType::kFloat32}, .backend = Backend::kTuned, .name = name, .takes_epilogue = true};
}

// Why a node's weights cannot be packed, or null.
const char* UnfitWeights(const NodeView& node, int rank);

void RegisterMatMul(KernelTable& kernels);
void RegisterByteMatMul(KernelTable& kernels);
void RegisterConvolution(KernelTable& kernels);
void RegisterDepthwise(KernelTable& kernels);
void RegisterPooling(KernelTable& kernels);
void RegisterPrologue(KernelTable& kernels);
void RegisterTransposedConvolution(KernelTable& kernels);
void RegisterSeparableBlock(KernelTable& kernels);

}  // namespace tuned
}  // namespace tfmini

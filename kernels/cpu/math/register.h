#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterActivationKernels(KernelTable& kernels);
void RegisterArgExtremeKernels(KernelTable& kernels);
void RegisterArithmeticKernels(KernelTable& kernels);
void RegisterBinKernels(KernelTable& kernels);
void RegisterCastKernels(KernelTable& kernels);
void RegisterComparisonKernels(KernelTable& kernels);
void RegisterDecompositionKernels(KernelTable& kernels);
void RegisterDivisionKernels(KernelTable& kernels);
void RegisterEinsumKernels(KernelTable& kernels);
void RegisterElementaryKernels(KernelTable& kernels);
void RegisterLinearAlgebraKernels(KernelTable& kernels);
void RegisterLogicKernels(KernelTable& kernels);
void RegisterMatMulKernels(KernelTable& kernels);
void RegisterRangeKernels(KernelTable& kernels);
void RegisterReductionKernels(KernelTable& kernels);
void RegisterScanKernels(KernelTable& kernels);
void RegisterSegmentKernels(KernelTable& kernels);
void RegisterSelectKernels(KernelTable& kernels);
void RegisterSpecialKernels(KernelTable& kernels);
void RegisterUnaryKernels(KernelTable& kernels);

// All of the above.
void RegisterMathKernels(KernelTable& kernels);

}  // namespace tfmini

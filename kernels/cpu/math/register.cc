#include "kernels/cpu/math/register.h"

namespace tfmini {

void RegisterMathKernels(KernelTable& kernels) {
  RegisterActivationKernels(kernels);
  RegisterArgExtremeKernels(kernels);
  RegisterArithmeticKernels(kernels);
  RegisterBinKernels(kernels);
  RegisterCastKernels(kernels);
  RegisterComparisonKernels(kernels);
  RegisterDecompositionKernels(kernels);
  RegisterDivisionKernels(kernels);
  RegisterEinsumKernels(kernels);
  RegisterElementaryKernels(kernels);
  RegisterLinearAlgebraKernels(kernels);
  RegisterLogicKernels(kernels);
  RegisterMatMulKernels(kernels);
  RegisterRangeKernels(kernels);
  RegisterReductionKernels(kernels);
  RegisterScanKernels(kernels);
  RegisterSegmentKernels(kernels);
  RegisterSelectKernels(kernels);
  RegisterSpecialKernels(kernels);
  RegisterUnaryKernels(kernels);
}

}  // namespace tfmini

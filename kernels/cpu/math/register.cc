#include "kernels/cpu/math/register.h"

namespace tfmini {

void RegisterMathKernels(KernelTable& kernels) {
  RegisterActivationKernels(kernels);
  RegisterArgExtremeKernels(kernels);
  RegisterArithmeticKernels(kernels);
  RegisterCastKernels(kernels);
  RegisterComparisonKernels(kernels);
  RegisterDivisionKernels(kernels);
  RegisterElementaryKernels(kernels);
  RegisterLogicKernels(kernels);
  RegisterMatMulKernels(kernels);
  RegisterRangeKernels(kernels);
  RegisterReductionKernels(kernels);
  RegisterSelectKernels(kernels);
  RegisterUnaryKernels(kernels);
}

}  // namespace tfmini

#include "kernels/cpu/register.h"

#include "kernels/cpu/math/register.h"

namespace tfmini {

void RegisterCpuKernels(KernelTable& kernels) { RegisterMathKernels(kernels); }

}  // namespace tfmini

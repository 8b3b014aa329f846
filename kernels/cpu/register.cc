#include "kernels/cpu/register.h"

#include "kernels/cpu/math/register.h"
#include "kernels/cpu/random/register.h"

namespace tfmini {

void RegisterCpuKernels(KernelTable& kernels) {
  RegisterRandomKernels(kernels);
  RegisterMathKernels(kernels);
}

}  // namespace tfmini

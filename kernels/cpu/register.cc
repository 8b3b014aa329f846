#include "kernels/cpu/register.h"

#include "kernels/cpu/array/register.h"
#include "kernels/cpu/image/register.h"
#include "kernels/cpu/lists/register.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/nn/register.h"
#include "kernels/cpu/random/register.h"
#include "kernels/cpu/state/register.h"

namespace tfmini {

void RegisterCpuKernels(KernelTable& kernels) {
  RegisterRandomKernels(kernels);
  RegisterImageKernels(kernels);
  RegisterMathKernels(kernels);
  RegisterNnKernels(kernels);
  RegisterArrayKernels(kernels);
  RegisterListKernels(kernels);
  RegisterStateKernels(kernels);
}

}  // namespace tfmini

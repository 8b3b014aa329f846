#include "kernels/mkl/register.h"

namespace tfmini {

void RegisterMklKernels(KernelTable& kernels) {
  RegisterMklConvolution(kernels);
  RegisterMklCopies(kernels);
  RegisterMklMatMul(kernels);
  RegisterMklPooling(kernels);
  RegisterMklRnn(kernels);
}

}  // namespace tfmini

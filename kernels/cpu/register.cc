#include "kernels/cpu/register.h"

namespace tfmini {

void RegisterCpuKernels(KernelTable& kernels) { static_cast<void>(kernels); }

}  // namespace tfmini

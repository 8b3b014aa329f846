#include "runtime/devices/built_in_kernels.h"

#include "importers/import.h"
#include "kernels/cpu/register.h"
#include "kernels/mkl/register.h"

namespace tfmini {

const KernelTable& BuiltInKernels() {
  static const KernelTable table = [] {
    KernelTable kernels;
    RegisterCpuKernels(kernels);
    RegisterImporterKernels(kernels);
#ifdef TFMINI_HAS_ONEDNN
    RegisterMklKernels(kernels);
#endif
    return kernels;
  }();
  return table;
}

}  // namespace tfmini

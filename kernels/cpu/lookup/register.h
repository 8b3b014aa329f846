#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

void RegisterLookupKernels(KernelTable& kernels);

}  // namespace tfmini

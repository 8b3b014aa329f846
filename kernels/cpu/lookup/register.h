#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterLookupKernels(KernelTable& kernels);

}  // namespace tfmini

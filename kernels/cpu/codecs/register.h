#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterCodecKernels(KernelTable& kernels);

}  // namespace tfmini

#pragma once

#include "registry/kernel_table.h"

namespace tfmini {

void RegisterCodecKernels(KernelTable& kernels);

}  // namespace tfmini

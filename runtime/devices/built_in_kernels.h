#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// Those of the CPU. The GPU module has a table of its own.
const KernelTable& BuiltInKernels();

}  // namespace tfmini

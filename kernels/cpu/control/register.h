#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// What control flow needs beside the executor's own instructions.
void RegisterControlKernels(KernelTable& kernels);

}  // namespace tfmini

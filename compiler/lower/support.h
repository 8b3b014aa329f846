#pragma once

#include <string_view>

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// Whether a file's nodes of this op can run, for some attrs and types at least.
bool IsSupportedOp(std::string_view op, const KernelTable& kernels);

}  // namespace tfmini

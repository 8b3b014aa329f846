#pragma once

#include <string_view>

#include "registry/dispatch/kernel_table.h"
#include "tfmini/model.h"

namespace tfmini {

// As Model::Inspect.
ModelReport InspectModel(const Model::Impl& model);

// Whether nodes of this op can run, for some attrs and types at least.
bool IsSupportedOp(std::string_view op, const KernelTable& kernels);

}  // namespace tfmini

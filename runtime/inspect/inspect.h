#pragma once

#include <string_view>

#include "tfmini/model.h"

namespace tfmini {

// As Model::Inspect.
ModelReport InspectModel(const Model::Impl& model);

// Whether nodes of this op can run, for some attrs and types at least.
bool IsSupportedOp(std::string_view op);

}  // namespace tfmini

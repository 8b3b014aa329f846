#pragma once

#include <string_view>

#include "registry/dispatch/kernel_table.h"
#include "tfmini/model.h"

namespace tfmini {

// As Model::Inspect.
ModelReport InspectModel(const Model::Impl& model);

}  // namespace tfmini

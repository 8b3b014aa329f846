#pragma once

#include <string>
#include <vector>

#include "registry/opdefs/graph_def.h"
#include "tfmini/model.h"

namespace tfmini {

// The graph that Model::Freeze writes.
GraphDef FreezeModel(const Model::Impl& model, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& outputs, const NamedTensors& fixed);

}  // namespace tfmini

#pragma once

#include <string>
#include <vector>

#include "registry/opdefs/graph_def.h"

namespace tfmini::stablehlo {

// The module of an XlaCallModule node with these attrs, as functions of TensorFlow's ops. The last takes the node's
// inputs and is called `name`; the others' names start with that. Throws Error, naming any op that is not supported.
std::vector<FunctionDef> Translate(const AttrMap& attrs, const std::string& name);

}  // namespace tfmini::stablehlo

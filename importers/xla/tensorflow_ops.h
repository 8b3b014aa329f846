#pragma once

#include "importers/xla/formula.h"
#include "registry/opdefs/graph_def.h"

namespace tfmini::xla {

bool HasFormula(std::string_view op);

// The formula for a checked node of one of TensorFlow's Xla ops, whose input i is argument i. `graph` has its
// functions. Throws Error.
Formula FormulaOfOp(std::string_view op, const AttrMap& attrs, const Values& inputs, const GraphDef& graph);

}  // namespace tfmini::xla

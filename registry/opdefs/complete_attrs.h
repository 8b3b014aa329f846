// Fits a node's attrs and inputs to one OpDef.
#pragma once

#include <vector>

#include "registry/opdefs/op_def.h"

namespace tfmini {

// Throws Error, naming attr and value, unless the value has the attr's type and keeps its limits.
void CheckAttrValue(const AttrDef& def, const Attr& value);

// Infers the missing type and number attrs from the inputs, fills in defaults, and checks attrs and input types.
// Attrs that the OpDef lacks are left alone. An input type of kInvalid matches anything. Throws Error.
void CompleteAttrs(const OpDef& def, const std::vector<DType>& input_types, AttrMap& attrs);

// Whether CompleteAttrs would succeed.
bool Fits(const OpDef& def, const std::vector<DType>& input_types, AttrMap attrs);

}  // namespace tfmini

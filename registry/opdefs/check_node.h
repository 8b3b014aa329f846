#pragma once

#include <vector>

#include "ir/graph.h"
#include "registry/opdefs/notes.h"
#include "registry/opdefs/op_registry.h"

namespace tfmini {

// Checks a node against its OpDef and completes it: infers missing type and number attrs from the inputs, fills in
// defaults, drops attrs that no OpDef knows (with a warning, unless they start with "_"), and sets `types`,
// `stateful` and a Const's `value`. An input type of kInvalid matches anything.
// Throws Error, without the node's name, if the op is unknown or the node does not fit it.
void CheckNode(Node& node, const std::vector<DType>& input_types, const OpRegistry& ops, Notes& notes);

// Checks and completes a node that tfmini made or rewrote. It is in the op's current form, so what it lacks takes the
// built-in default, whatever the model's OpDefs say. Attrs that the op does not have are dropped.
void CheckOwnNode(Node& node, const std::vector<DType>& input_types, const OpRegistry& ops);

}  // namespace tfmini

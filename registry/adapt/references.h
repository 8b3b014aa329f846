#pragma once

#include <string_view>
#include <vector>

#include "registry/adapt/adapt.h"

namespace tfmini {

// Rewrites the ops on reference tensors, in a pruned and checked graph: variables and tables become resources, and the
// Ref forms of the control-flow ops become the plain ones. Where freezing or a feed has put a value in a variable's
// place, an assignment only computes its result. Prunes the graph again.
void AdaptReferences(Graph& graph, const AdaptContext& context);

// The op that a reference op becomes. Empty for any other op.
std::string ReferenceOpBecomes(std::string_view op);

}  // namespace tfmini

// The first half of lowering: a request's nodes, with their functions inlined. They are pruned, but not checked.
#pragma once

#include <map>

#include "compiler/lower/source.h"
#include "registry/opdefs/notes.h"

namespace tfmini {

Node FeedNode(std::string name, DType dtype, PartialShape shape);

// `inner_types` has those of the fed tensors inside functions, where they are known. Throws Error, naming the node.
Graph Inlined(const Source& source, const Request& request, Notes& notes,
              const std::map<TensorRef, DType>& inner_types = {});

// The same for a call of a function, with a feed for each argument.
Graph InlinedCall(const Source& source, const FunctionAttr& callee, const std::vector<DType>& types, Notes& notes);

}  // namespace tfmini

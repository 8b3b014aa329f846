// Where version differences end: each node becomes canonical ops, the only ones that kernels and passes see.
#pragma once

#include <string_view>

#include "ir/graph.h"
#include "registry/opdefs/graph_def.h"
#include "registry/opdefs/notes.h"
#include "registry/opdefs/op_registry.h"

namespace tfmini {

struct AdaptContext {
  const OpRegistry& ops;
  int producer;
  Notes& notes;
};

// Rewrites a pruned graph whose nodes have been checked, and prunes it again. Every canonical op is one of TensorFlow
// 2.19's or of contrib's, with complete attrs. Functional control flow and calls may still be present, and are left as
// they are. Throws Error, naming the node, for what cannot be adapted.
void AdaptGraph(Graph& graph, const AdaptContext& context);

// The canonical ops that nodes of `op` become. Empty if it is canonical itself, or unknown.
std::vector<std::string_view> AdaptsTo(std::string_view op);

// The ops that AdaptsTo knows, sorted. TableOpNames, in registry/opdefs/op_table.h, lists the ops of all releases.
std::vector<std::string_view> AdaptedOpNames();

// The shape that a Placeholder, PlaceholderV2 or PlaceholderWithDefault asks of its feed.
PartialShape DeclaredShape(const NodeDef& placeholder, int producer);

}  // namespace tfmini

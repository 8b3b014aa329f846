// From nodes that name each other to Graph nodes. Only what the roots need is added, and none of it is checked yet.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/lower/names.h"
#include "ir/graph.h"
#include "registry/opdefs/graph_def.h"
#include "registry/opdefs/op_registry.h"

namespace tfmini {

// The signature of a node's op, or of the function that it names. Null if the op is unknown.
const OpDef* SignatureOf(const GraphDef& source, const OpRegistry& ops, const NodeDef& node);
AttrMap WithDefaults(AttrMap attrs, const OpDef& def);

// Adds what `fetches` and `targets` need to the graph, and makes them its own. A tensor in `given` is not computed.
// For a tensor inside a function, whether given or wanted, it adds the outermost call.
void InstantiateGraph(const GraphDef& source, const NodeIndex& index, const std::map<TensorRef, Edge>& given,
                      const std::vector<TensorRef>& fetches, const std::vector<TensorRef>& targets, Graph& graph);

// One use of a function.
struct FunctionCall {
  const FunctionDef& function;
  const NodeIndex& index;  // Of the function's nodes.
  const AttrMap& attrs;    // The values of the function's own attrs.
  std::string prefix;      // For the names of the new nodes.
  std::vector<Edge> arguments;
  Edge pivot;             // Nodes without inputs run after it, which puts them in the call's loop and branch.
  bool is_whole = false;  // Adds the nodes that nothing needs, too.
};

struct FunctionBody {
  std::vector<Edge> results;
  std::vector<Edge> effects;  // The nodes that run whether or not a result needs them.
};

FunctionBody InstantiateFunction(const GraphDef& source, const OpRegistry& ops, const FunctionCall& call, Graph& graph);

}  // namespace tfmini

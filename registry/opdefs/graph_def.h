// A graph as a file holds it: by names, unchecked, and with every node that was saved.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/attr.h"
#include "registry/opdefs/op_def.h"

namespace tfmini {

struct NodeDef {
  std::string name;
  std::string op;
  // "node", "node:1" or "^node". In a function: "argument", "node:output_name:0" or "^node".
  std::vector<std::string> inputs;
  AttrMap attrs;
  std::string device;
};

struct FunctionDef {
  OpDef signature;
  std::vector<NodeDef> nodes;
  std::map<std::string, std::string> results;  // From an output's name to a tensor of the body.
  std::vector<std::string> control_results;    // The nodes that run for their effect.
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  std::map<std::string, FunctionDef, std::less<>> functions;
  int producer = 0;
  int min_consumer = 0;
};

// Calls visit(node, prefix) for the nodes of the graph, whose prefix is empty, and of each function, with "function/".
template <class Visit>
void ForEachNode(const GraphDef& graph, const Visit& visit) {
  for (const NodeDef& node : graph.nodes) visit(node, std::string());
  for (const auto& [name, function] : graph.functions) {
    const std::string prefix = name + "/";
    for (const NodeDef& node : function.nodes) visit(node, prefix);
  }
}

}  // namespace tfmini

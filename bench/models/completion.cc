#include "bench/models/completion.h"

#include <map>

#include "compiler/lower/names.h"
#include "core/errors.h"
#include "registry/opdefs/check_node.h"
#include "registry/ops/op_records.h"

namespace tfmini::bench {

GraphDef WithAllAttrs(GraphDef graph) {
  const OpRegistry ops;
  Notes notes(/*strict=*/true);
  std::map<std::string_view, std::vector<DType>> types;
  for (NodeDef& def : graph.nodes) {
    std::vector<DType> inputs;
    for (const std::string& input : def.inputs) {
      if (input.starts_with('^')) continue;
      const TensorName name = ParseTensorName(input);
      inputs.push_back(types.contains(name.node) ? types[name.node].at(name.port) : DType::kInvalid);
    }
    Node node = {.name = def.name, .op = OpNamed(def.op), .attrs = def.attrs};
    try {
      CheckNode(node, inputs, ops, notes);
    } catch (...) {
      RethrowWithContext(node.Label());
    }
    types[def.name] = node.types;
    for (const auto& [name, value] : node.attrs) def.attrs.Set(name, value);
  }
  return graph;
}

}  // namespace tfmini::bench

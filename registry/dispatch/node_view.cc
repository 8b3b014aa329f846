#include "registry/dispatch/node_view.h"

namespace tfmini {

NodeView ViewOfNode(const Graph& graph, const Node& node, const KernelTable& kernels, WeightStore* store) {
  std::vector<const Tensor*> constants;
  constants.reserve(node.inputs.size());
  for (const Edge input : node.inputs) constants.push_back(graph.ConstantAt(input));
  return {node.name, node.op,     node.attrs, graph.InputTypes(node), node.types, std::move(constants), kernels,
          store,     node.params, node.body};
}

NodeView ViewOfPart(const NodeView& outer, const Node& part) {
  NodeView view = {part.name, part.op,       part.attrs,  {},          part.types,
                   {},        outer.kernels, outer.store, part.params, part.body};
  for (const Edge input : part.inputs) {
    const bool is_outer = input.node == kOuterInput;
    view.input_types.push_back(is_outer ? outer.input_types[input.port]
                                        : outer.body->nodes[input.node].types[input.port]);
    view.constants.push_back(is_outer ? outer.constants[input.port] : outer.body->ConstantAt(input));
  }
  return view;
}

}  // namespace tfmini

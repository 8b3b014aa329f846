#include "registry/shape_inference.h"

namespace tfmini {

std::vector<std::vector<PartialShape>> InferShapes(const Graph& graph) {
  std::vector<std::vector<PartialShape>> shapes(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    shapes[id].resize(node.types.size());
    if (node.is_const()) shapes[id][0] = node.value.shape();
    if (node.op == kFeedOp) shapes[id][0] = node.attrs.GetShape("shape");
  }
  return shapes;
}

}  // namespace tfmini

// A fused node keeps the nodes that it stands for. They define its results, its errors and its facts, and they run
// whenever its fast kernel declines. So no fusion can refuse what the plain graph accepts.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace tfmini {

// As the node of an edge in a body. The port is the number of one of the fused node's inputs.
inline constexpr NodeId kOuterInput = -1;

struct Body {
  // Null unless the edge comes from a constant of the body.
  const Tensor* ConstantAt(Edge edge) const {
    return edge.node != kOuterInput && nodes[edge.node].is_const() ? &nodes[edge.node].value : nullptr;
  }

  // Gives its first output.
  Edge Add(Node node) {
    nodes.push_back(std::move(node));
    return {static_cast<NodeId>(nodes.size() - 1), 0};
  }

  std::vector<Node> nodes;    // In an order in which they can run. An edge names one by its position.
  std::vector<Edge> results;  // One for each output of the fused node.
};

}  // namespace tfmini

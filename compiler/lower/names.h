// Finding nodes and tensors by name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "registry/opdefs/graph_def.h"

namespace tfmini {

// "node", "node:1" or "^node", taken apart. A control input has the port Edge::kNodeItself.
struct TensorName {
  std::string_view node;
  int32_t port = 0;
};
TensorName ParseTensorName(std::string_view text);

// An output of a node of a GraphDef, or of a node in the functions that it calls.
struct TensorRef {
  int32_t node = 0;
  int32_t port = 0;
  std::string inner = {};  // The whole name that such a node has once it is inlined.
  auto operator<=>(const TensorRef&) const = default;
};

// The nodes of a graph or a function by name. It refers to them, so they must outlive it.
class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<NodeDef>& nodes);

  // Throws Error if two nodes have the name.
  std::optional<int32_t> Find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, int32_t> positions_;
};

// "; did you mean 'a' or 'b'?" with the candidates that are nearest to `name`, or nothing if none is near.
std::string SuggestNames(std::string_view name, const std::vector<std::string_view>& candidates);

}  // namespace tfmini

#pragma once

#include "ir/attr.h"
#include "ir/op.h"

namespace tfmini {

// On a VarHandleOp: the variable never has another shape than the one that it declares.
struct KeepsShape final : Params {
  std::string ToString() const override { return "keeps its shape"; }
};

// The key in SessionState of the resource that a node with the attrs "container" and "shared_name" stands for.
inline std::string ResourceName(const std::string& node_name, const AttrMap& attrs) {
  const std::string& shared = attrs.String("shared_name");
  const std::string& container = attrs.String("container");
  const bool anonymous = shared.empty() || shared == "cd2c89b7-88b7-44c8-ad83-06c2a9158347";  // TensorFlow's marker.
  return (container.empty() ? "" : container + "/") + (anonymous ? node_name : shared);
}

}  // namespace tfmini

#pragma once

#include <string>

#include "core/tensors.h"
#include "ir/attr.h"

namespace tfmini {

// The resource behind both kinds of TensorFlow variable. Readers share `value`, so a writer replaces it, or changes it
// in place only if IsExclusive. It never lies in an arena.
struct Variable : Object {
  static constexpr std::string_view kKind = "a variable";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override { return std::make_shared<Variable>(*this); }
  void Clear() { value.Reset(); }

  std::string name;
  PartialShape declared_shape;
  Tensor value;  // Without a value until it is assigned.
};

// The key in SessionState of the resource that a node with the attrs "container" and "shared_name" stands for.
inline std::string ResourceName(const std::string& node_name, const AttrMap& attrs) {
  const std::string& shared = attrs.String("shared_name");
  const std::string& container = attrs.String("container");
  const bool anonymous = shared.empty() || shared == "cd2c89b7-88b7-44c8-ad83-06c2a9158347";  // TensorFlow's marker.
  return (container.empty() ? "" : container + "/") + (anonymous ? node_name : shared);
}

}  // namespace tfmini

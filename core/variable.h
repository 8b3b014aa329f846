#pragma once

#include <string>

#include "core/tensors.h"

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

}  // namespace tfmini

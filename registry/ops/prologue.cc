#include "registry/ops/prologue.h"

#include <fmt/core.h>

namespace tfmini {

std::string Prologue::ToString() const {
  const char* scaling = has_gate ? " gate" : gain.empty() ? "" : " affine";
  return fmt::format("parts={}{}{}", parts, scaling, activation != Activation::kNone ? " activation" : "");
}

}  // namespace tfmini

#pragma once

#include <vector>

#include "compiler/lower/names.h"

namespace tfmini {

// What a run is given and asked for.
struct Request {
  std::vector<TensorRef> feeds;
  std::vector<TensorRef> fetches;
  std::vector<TensorRef> targets;
  bool any_shapes = false;  // The feeds need not have the shapes that their placeholders declare.

  auto operator<=>(const Request&) const = default;
};

// The device that a session asks for.
enum class Target : uint8_t { kCpu, kAuto, kGpu };

}  // namespace tfmini

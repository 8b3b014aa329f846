#pragma once

#include <compare>
#include <string>
#include <vector>

namespace tfmini {

// Each can be switched off without changing any answer beyond rounding.
struct OptimizationSet {
  bool variables = true;  // Variables that no run writes become constants.
  bool simplify = true;   // Identities and idle control inputs go.
  bool fold = true;       // Constant nodes and branches are worked out once.
  bool share = true;      // Equal nodes are computed once.
  bool fuse = true;       // Convolutions and matmuls take in their neighbours.
  bool arena = true;
  bool mkl = true;

  // All but those named, as in SessionOptions::disable. Throws Error for an unknown name.
  static OptimizationSet Without(const std::vector<std::string>& disabled);
  auto operator<=>(const OptimizationSet&) const = default;
};

}  // namespace tfmini

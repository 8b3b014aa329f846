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
  bool recurrent = true;  // Loops over LSTM and GRU cells become one step.
  bool patterns = true;   // Layer norm, attention and spelled-out activations become one step each.
  bool chains = true;     // Element-wise ops in a row become one step.
  bool blocks = true;     // A depthwise convolution takes in the pointwise ones around it.
  bool halves = true;     // Networks of 16-bit floats run as float32 on the CPU.
  bool arena = true;
  bool tuned = true;  // Our own kernels on packed weights.
  bool mkl = true;
  bool capture = true;  // Repeated GPU work is replayed as CUDA graphs.

  // All but those named, as in SessionOptions::disable. Throws Error for an unknown name.
  static OptimizationSet Without(const std::vector<std::string>& disabled);
  auto operator<=>(const OptimizationSet&) const = default;
};

}  // namespace tfmini

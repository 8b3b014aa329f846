// The element-wise parts of a cell.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/passes/recurrent/affine.h"

namespace tfmini::recurrent {

struct Clamp {
  Edge input;
  double low;
  double high;
};
std::optional<Clamp> ReadClamp(const Graph& graph, Edge edge);

// The sigmoid of a sum or, if it is hard, the sum clamped to [0, 1].
struct Gate {
  // Makes it 1 minus what it was.
  void Mirror();

  Affine sum;
  bool hard = false;
};
std::optional<Gate> ReadGate(const Graph& graph, Edge edge);

// Any value is some activation of something, if only of itself.
struct Activated {
  CellActivation activation;
  Edge input;
};
Activated ReadActivation(const Graph& graph, Edge edge);

// For each product of factors, which are sorted, its coefficient.
using Polynomial = std::map<std::vector<Edge>, double>;
Polynomial::key_type Factors(std::vector<Edge> factors);

// Multiplies out the sums and products that give a value. Gates, sums of weighted inputs and `opaque` stay factors.
// Empty if the result is long.
Polynomial Expand(const Graph& graph, Edge edge, std::optional<Edge> opaque = {});

}  // namespace tfmini::recurrent

// Float32 arithmetic multiplied out, so that one comparison recognises a formula in any order and association.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/passes/matching.h"

namespace tfmini {

using Monomial = std::map<Edge, int>;           // The power of each factor, which may be negative.
using Polynomial = std::map<Monomial, double>;  // Terms that cancel stay, with a coefficient of 0.

// Whether Expand can look through the node.
bool IsArithmetic(const Node& node);

// The value of `edge` in terms of `unknowns` and of constants; scalar ones go into the coefficients. Nothing if it
// depends on anything else, or is long. Adds the nodes on the way to `nodes`.
std::optional<Polynomial> Expand(const Graph& graph, Edge edge, const std::vector<Edge>& unknowns, NodeSet& nodes);

// Whether they have the same terms, with coefficients as close as float32 constants allow.
bool AreClose(const Polynomial& a, const Polynomial& b);

// The first few nodes that arithmetic alone leads to from `start`, in the graph's order.
NodeSet ArithmeticAfter(Rewriter& rewriter, NodeId start);

}  // namespace tfmini

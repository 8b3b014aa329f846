#include "compiler/passes/polynomial.h"

#include <algorithm>
#include <cmath>

#include "registry/ops/ids.h"

namespace tfmini {
namespace {

using Result = std::optional<Polynomial>;

constexpr int kMostVisits = 48;
constexpr size_t kMostTerms = 8;
constexpr int kHighestPower = 8;

Result Sum(Polynomial a, const Polynomial& b, double sign) {
  for (const auto& [term, coefficient] : b) a[term] += sign * coefficient;
  return a;
}

Result Product(const Result& a, const Result& b) {
  if (!a || !b) return std::nullopt;
  Polynomial product;
  for (const auto& [left, left_coefficient] : *a) {
    for (const auto& [right, right_coefficient] : *b) {
      Monomial term = left;
      for (const auto& [factor, power] : right) {
        if (std::abs(term[factor] += power) > kHighestPower) return std::nullopt;
      }
      product[term] += left_coefficient * right_coefficient;
    }
  }
  return product;
}

Result Inverse(const Polynomial& a) {
  if (a.size() != 1 || a.begin()->second == 0) return std::nullopt;
  Monomial term = a.begin()->first;
  for (auto& [factor, power] : term) power = -power;
  return Polynomial{{term, 1 / a.begin()->second}};
}

Polynomial Number(double value) { return {{Monomial(), value}}; }

// A unary op is given its operand twice.
Result Apply(const Op& op, const Polynomial& a, const Polynomial& b) {
  if (op == op::kAddV2 || op == op::kSub) return Sum(a, b, op == op::kSub ? -1 : 1);
  if (op == op::kMul || op == op::kSquare) return Product(a, b);
  if (op == op::kRealDiv || op == op::kDiv) return Product(a, Inverse(b));
  if (op == op::kNeg) return Product(a, Number(-1));
  if (op == op::kReciprocal) return Inverse(a);
  if (b == Number(2)) return Product(a, a);
  return b == Number(3) ? Product(a, Product(a, a)) : std::nullopt;
}

struct Expander {
  Result Visit(Edge edge) {
    if (++visits > kMostVisits) return std::nullopt;
    if (const std::optional<float> scalar = ScalarAt(graph, edge)) return Number(*scalar);
    if (std::ranges::count(unknowns, edge) > 0 || graph.ConstantAt(edge) != nullptr) {
      return Polynomial{{Monomial{{edge, 1}}, 1}};
    }
    const Node& node = graph[edge.node];
    if (!IsArithmetic(node)) return std::nullopt;
    nodes.insert(edge.node);
    const Result a = Visit(node.inputs[0]);
    const Result b = a && node.inputs.size() == 2 ? Visit(node.inputs[1]) : a;
    const Result value = a && b ? Apply(node.op, *a, *b) : std::nullopt;
    return value && value->size() <= kMostTerms ? value : std::nullopt;
  }

  const Graph& graph;
  const std::vector<Edge>& unknowns;
  NodeSet& nodes;
  int visits = 0;
};

}  // namespace

bool IsArithmetic(const Node& node) { return GivesFloat32(node) && node.op->Has(kArithmetic); }

std::optional<Polynomial> Expand(const Graph& graph, Edge edge, const std::vector<Edge>& unknowns, NodeSet& nodes) {
  return Expander{graph, unknowns, nodes}.Visit(edge);
}

bool AreClose(const Polynomial& a, const Polynomial& b) {
  constexpr double kTolerance = 1e-6;
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && std::abs(x.second - y.second) <= kTolerance * std::abs(y.second);
  });
}

NodeSet ArithmeticAfter(Rewriter& rewriter, NodeId start) {
  const Graph& graph = rewriter.graph();
  constexpr size_t kMostNodes = 8;
  NodeSet found;
  for (NodeSet waiting = {start}; !waiting.empty() && found.size() < kMostNodes;) {
    const NodeId id = waiting.extract(waiting.begin()).value();
    if (id != start) found.insert(id);
    const std::vector<NodeId>& readers = rewriter.ReadersOf(id);
    if (readers.size() > kMostNodes) continue;
    for (const NodeId reader : readers) {
      if (IsArithmetic(graph[reader])) waiting.insert(reader);
    }
  }
  return found;
}

}  // namespace tfmini

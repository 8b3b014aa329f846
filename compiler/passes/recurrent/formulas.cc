#include "compiler/passes/recurrent/formulas.h"

#include <algorithm>

#include "compiler/passes/recurrent/edges.h"
#include "registry/ops/ids.h"

namespace tfmini::recurrent {
namespace {

// The other operand and the constant, of an op whose operands commute.
std::optional<std::pair<Edge, double>> WithScalar(const Graph& graph, Edge edge, OpId op) {
  const Node* node = Producer(graph, edge, op);
  for (int i = 0; i < 2 && node != nullptr; ++i) {
    if (const std::optional<double> scalar = RealAt(graph, node->inputs[i]))
      return std::pair(node->inputs[1 - i], *scalar);
  }
  return {};
}

// The x of Relu6(x) / 6.
std::optional<Edge> InsideSixths(const Graph& graph, Edge edge) {
  const Node* quotient = Producer(graph, edge, op::kRealDiv);
  const auto product = WithScalar(graph, edge, op::kMul);
  const Node* relu = nullptr;
  if (quotient != nullptr && RealAt(graph, quotient->inputs[1]) == 6)
    relu = Producer(graph, quotient->inputs[0], op::kRelu6);
  if (product && product->second == 1.0F / 6) relu = Producer(graph, product->first, op::kRelu6);
  return relu != nullptr ? std::optional(relu->inputs[0]) : std::nullopt;
}

class Expander {
 public:
  Expander(const Graph& graph, std::optional<Edge> opaque) : graph_(graph), opaque_(opaque) {}

  Polynomial Run(Edge edge) {
    Polynomial result = Of(edge);
    std::erase_if(result, [](const auto& term) { return term.second == 0; });
    return nodes_left_ < 0 ? Polynomial() : result;
  }

 private:
  Polynomial Of(Edge edge) {
    edge = Source(graph_, edge);
    if (const std::optional<double> scalar = RealAt(graph_, edge)) return {{{}, *scalar}};
    const Node& node = graph_[edge.node];
    const bool is_arithmetic = node.op == op::kAddV2 || node.op == op::kSub || node.op == op::kMul;
    if (!is_arithmetic || edge == opaque_ || --nodes_left_ < 0 || IsFactor(edge)) return {{{edge}, 1}};
    Polynomial a = Of(node.inputs[0]);
    const Polynomial b = Of(node.inputs[1]);
    if (node.op != op::kMul) {
      for (const auto& [factors, coefficient] : b) a[factors] += node.op == op::kSub ? -coefficient : coefficient;
      return a;
    }
    Polynomial product;
    for (const auto& [left, left_coefficient] : a) {
      for (const auto& [right, right_coefficient] : b) {
        std::vector<Edge> factors = left;
        factors.insert(factors.end(), right.begin(), right.end());
        product[Factors(std::move(factors))] += left_coefficient * right_coefficient;
      }
    }
    return product;
  }

  bool IsFactor(Edge edge) const {
    const std::optional<Affine> sum = ReadAffine(graph_, edge);
    return (sum && !sum->products.empty()) || InsideSixths(graph_, edge);
  }

  const Graph& graph_;
  std::optional<Edge> opaque_;
  int nodes_left_ = 8;
};

}  // namespace

std::optional<Clamp> ReadClamp(const Graph& graph, Edge edge) {
  if (const Node* clip = Producer(graph, edge, op::kClipByValue)) {
    const std::optional<double> low = RealAt(graph, clip->inputs[1]);
    const std::optional<double> high = RealAt(graph, clip->inputs[2]);
    if (low && high) return Clamp{Source(graph, clip->inputs[0]), *low, *high};
  }
  for (const bool low_is_last : {true, false}) {
    const auto outer = WithScalar(graph, edge, low_is_last ? op::kMaximum : op::kMinimum);
    const auto inner =
        outer ? WithScalar(graph, outer->first, low_is_last ? op::kMinimum : op::kMaximum) : std::nullopt;
    if (!inner) continue;
    return Clamp{Source(graph, inner->first), (low_is_last ? outer : inner)->second,
                 (low_is_last ? inner : outer)->second};
  }
  return {};
}

void Gate::Mirror() {
  sum.Scale(-1);
  if (hard) sum.Shift(1);
}

std::optional<Gate> ReadGate(const Graph& graph, Edge edge) {
  std::optional<Affine> sum = ReadInsideSigmoid(graph, edge);
  if (sum) return Gate{std::move(*sum)};
  if (const std::optional<Clamp> clamp = ReadClamp(graph, edge); clamp && clamp->low == 0 && clamp->high == 1) {
    sum = ReadAffine(graph, clamp->input);
  } else if (const std::optional<Edge> inside = InsideSixths(graph, edge)) {
    sum = ReadAffine(graph, *inside);
    if (sum) sum->Scale(1.0F / 6);
  }
  if (!sum) return {};
  return Gate{std::move(*sum), true};
}

Activated ReadActivation(const Graph& graph, Edge edge) {
  if (const Node* tanh = Producer(graph, edge, op::kTanh))
    return {CellActivation::kTanh, Source(graph, tanh->inputs[0])};
  if (const Node* relu = Producer(graph, edge, op::kRelu))
    return {CellActivation::kRelu, Source(graph, relu->inputs[0])};
  return {CellActivation::kNone, Source(graph, edge)};
}

Polynomial::key_type Factors(std::vector<Edge> factors) {
  std::sort(factors.begin(), factors.end());
  return factors;
}

Polynomial Expand(const Graph& graph, Edge edge, std::optional<Edge> opaque) {
  return Expander(graph, opaque).Run(edge);
}

}  // namespace tfmini::recurrent

#include <algorithm>
#include <numbers>

#include "compiler/passes/passes.h"
#include "compiler/passes/polynomial.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// `op` is x * (offset + gain * function(constant + linear * x + cubic * x^3)).
struct Formula {
  OpId op;
  OpId function;
  double offset;
  double gain;
  double constant;
  double linear;
  double cubic;
};

constexpr double kTanhSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kErfSlope = 1 / std::numbers::sqrt2;
constexpr Formula kFormulas[] = {
    {op::kGeluTanh, op::kTanh, 0.5, 0.5, 0, kTanhSlope, 0.044715 * kTanhSlope},
    {op::kGeluErf, op::kErf, 0.5, 0.5, 0, kErfSlope, 0},
    {op::kGeluErf, op::kErfc, 0, 0.5, 0, -kErfSlope, 0},
    {op::kSwish, op::kSigmoid, 0, 1, 0, 1, 0},
    {op::kHardSwish, op::kRelu6, 0, 1.0 / 6, 3, 1, 0},
};

Polynomial WithoutZeros(Polynomial polynomial) {
  std::erase_if(polynomial, [](const auto& term) { return term.second == 0; });
  return polynomial;
}

// The nearest values that arithmetic makes `argument` from, itself included.
std::vector<Edge> Sources(const Graph& graph, Edge argument) {
  constexpr size_t kMostSources = 10;
  std::vector<Edge> sources = {argument};
  for (size_t i = 0; i < sources.size() && sources.size() < kMostSources; ++i) {
    const Node& node = graph[sources[i].node];
    if (!IsArithmetic(node)) continue;
    for (const Edge input : node.inputs) {
      if (graph.ConstantAt(input) == nullptr && std::ranges::count(sources, input) == 0) sources.push_back(input);
    }
  }
  return sources;
}

// Arithmetic on the way that something else needs stays for it.
bool Fuse(Rewriter& rewriter, NodeId function, const Formula& formula) {
  const Graph& graph = rewriter.graph();
  if (rewriter.SoleReader(function) < 0) return false;
  const NodeSet results = ArithmeticAfter(rewriter, function);
  const Edge argument = graph[function].inputs[0];
  const Edge f{function, 0};
  for (const Edge x : Sources(graph, argument)) {
    const Monomial just_x{{x, 1}};
    NodeSet inner = {function};
    const std::optional<Polynomial> inside = Expand(graph, argument, {x}, inner);
    const Polynomial wanted_inside =
        WithoutZeros({{Monomial(), formula.constant}, {just_x, formula.linear}, {Monomial{{x, 3}}, formula.cubic}});
    if (!inside || !AreClose(*inside, wanted_inside)) continue;
    const Polynomial wanted = WithoutZeros({{just_x, formula.offset}, {Monomial{{x, 1}, {f, 1}}, formula.gain}});
    for (const NodeId result : results) {
      NodeSet nodes = inner;
      const std::optional<Polynomial> whole = Expand(graph, {result, 0}, {x, f}, nodes);
      if (!whole || !AreClose(*whole, wanted)) continue;
      rewriter.Replace(*nodes.rbegin(),
                       {.op = OpOf(formula.op), .inputs = {x}, .attrs = {{"T", Attr::Type(DType::kFloat32)}}}, nodes);
      return true;
    }
  }
  return false;
}

}  // namespace

void FuseActivations(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const auto* formula =
        std::ranges::find_if(kFormulas, [&](const Formula& row) { return graph[id].op == row.function; });
    if (formula != std::end(kFormulas) && GivesFloat32(graph[id])) Fuse(rewriter, id, *formula);
  }
}

}  // namespace tfmini

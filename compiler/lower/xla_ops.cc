// XLA keeps the shape of a variable, and the rank of a loop's. The formulas here are written for the same, and an
// EnsureShape on each input turns a run that breaks that into an error.
#include "compiler/lower/xla_ops.h"

#include <algorithm>

#include "core/tensors.h"
#include "importers/xla/tensorflow_ops.h"
#include "ir/infer.h"
#include "registry/adapt/rewrite.h"
#include "registry/ops/ids.h"
#include "registry/ops/state.h"

namespace tfmini {
namespace {

bool HasFormula(const Node& node) { return node.op.owner() == Op::Owner::kNobody && xla::HasFormula(node.op.name()); }

class Replacement {
 public:
  Replacement(Graph& graph, const Source& source, NodeId id)
      : graph_(graph), source_(source), id_(id), node_(graph[id]) {}

  void Make() {
    xla::Values values;
    for (const Edge input : node_.inputs) values.push_back(Argument(input));
    const xla::Formula formula = xla::FormulaOfOp(node_.op.name(), node_.attrs, values, source_.graph());
    for (const xla::Step& step : formula.steps) {
      std::vector<Edge> inputs;
      for (const xla::Ref ref : step.inputs) inputs.push_back(EdgeOf(ref));
      steps_.push_back(Add(step.op, std::move(inputs), step.attrs));
    }
    xla::Require(formula.results.size() == node_.types.size(), "its function gives another number of results");
    for (int32_t port = 0; port < std::ssize(node_.types); ++port) {
      const Edge result = EdgeOf(formula.results[port]);
      xla::Require(graph_.TypeOf(result) == node_.types[port], "its function gives another type");
      graph_.Redirect({id_, port}, result);
      if (port == 0) graph_.Redirect({id_, Edge::kNodeItself}, result);
    }
  }

 private:
  NodeId Add(std::string_view op, std::vector<Edge> inputs, AttrMap attrs) {
    std::vector<Edge> after = node_.after;
    if (inputs.empty()) after.insert(after.end(), node_.inputs.begin(), node_.inputs.end());
    const NodeId id = AddCheckedNode(graph_, source_.ops(), fmt::format("{}/{}_{}", node_.name, op, count_++), op,
                                     std::move(inputs), std::move(attrs), std::move(after));
    UpdateFacts(graph_, id);
    return id;
  }

  xla::Value Argument(Edge input) {
    const Fact fact = graph_.FactOf(input);
    const PartialShape shape = NumbersOf(fact.shape);
    if (!shape) Fail(ErrorCode::kUnsupported, "the rank of its input '{}' is unknown", graph_[input.node].name);
    xla::Value value{{xla::Ref::kArgument, static_cast<int32_t>(arguments_.size())},
                     graph_.TypeOf(input),
                     {shape->begin(), shape->end()}};
    const Tensor* constant = graph_.ConstantAt(input);
    if (constant != nullptr && constant->size() == 1 &&
        (IsFloat(value.dtype) || IsInteger(value.dtype) || value.dtype == DType::kBool)) {
      value.splat = *constant->As(DType::kFloat64).data<double>();
    }
    for (const Dim& number : fact.values) value.numbers.push_back(number.number());
    arguments_.push_back(constant != nullptr ? input
                                             : Edge{Add("EnsureShape", {input}, {{"shape", Attr::OfShape(shape)}}), 0});
    return value;
  }

  Edge EdgeOf(xla::Ref ref) const {
    return ref.step == xla::Ref::kArgument ? xla::At(arguments_, ref.port) : Edge{xla::At(steps_, ref.step), ref.port};
  }

  Graph& graph_;
  const Source& source_;
  NodeId id_;
  const Node& node_;
  std::vector<Edge> arguments_;
  std::vector<NodeId> steps_;
  int count_ = 0;
};

void AssumeRankOfFirstValue(Graph& graph, Node& merge, NodeId id) {
  merge.facts.assign(merge.types.size(), Fact{.shape = Dims()});
  Fact& fact = merge.facts[0];
  const auto first = std::ranges::find_if(merge.inputs, [&](Edge input) { return input.node < id; });
  const Fact entered = first != merge.inputs.end() ? graph.FactOf(*first) : Fact();
  fact.shape = entered.shape;
  if (merge.types[0] == DType::kResource) fact.element = entered.element;
  if (fact.shape) std::ranges::generate(*fact.shape, [&graph] { return Dim::Of(graph.NewSymbol()); });
}

}  // namespace

bool LowerXlaOps(Graph& graph, const Source& source, Notes& notes) {
  NodeId end = graph.size();
  while (end > 0 && !HasFormula(graph[end - 1])) --end;
  for (NodeId id = 0; id < end; ++id) {
    Node& node = graph[id];
    if (IsLoopMerge(graph, node)) {
      AssumeRankOfFirstValue(graph, node, id);
      continue;
    }
    for (Edge& input : node.inputs) input = graph.Resolve(input);
    if (node.op == op::kVarHandleOp) node.params = std::make_shared<const KeepsShape>();
    UpdateFacts(graph, id);
    if (node.op == op::kVarHandleOp) node.params.reset();
    if (!HasFormula(node)) continue;
    try {
      Replacement(graph, source, id).Make();
      notes.Adapted(node.op.name(), node.name, "runs as TensorFlow's own ops");
    } catch (...) {
      RethrowWithContext(node.Label());
    }
  }
  if (end == 0) return false;
  graph.Prune();
  graph.ForgetFacts();
  return true;
}

}  // namespace tfmini

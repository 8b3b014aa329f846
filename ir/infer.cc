#include "ir/infer.h"

#include <algorithm>
#include <map>

#include "core/tensors.h"
#include "core/work.h"
#include "ir/body.h"
#include "ir/rule_context.h"

namespace tfmini {
namespace {

constexpr int64_t kMostValues = 64;

// Loop variables that have not settled after this many sweeps make all of them unknown.
constexpr int kMostSweeps = 12;

bool IsIndexType(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

Fact FactOf(const Tensor& value) {
  Fact fact{.shape = DimsOf(value.shape())};
  if (!IsIndexType(value.dtype()) || value.size() > kMostValues || value.on_device()) return fact;
  for (int64_t i = 0; i < value.size(); ++i) fact.values.emplace_back(IntAt(value, i));
  return fact;
}

// Rules compute in 64 bits, whatever the type. This drops what a tensor of the real type cannot have.
void Normalize(DType dtype, Fact& fact) {
  if (fact.rank() > kMaxRank) fact.shape.reset();
  if (fact.shape) std::ranges::transform(*fact.shape, fact.shape->begin(), &Dim::AsSize);
  if (fact.values.empty()) return;
  for (Dim& value : fact.values) {
    const int64_t number = value.number().value_or(0);
    if (dtype == DType::kInt32 && number != static_cast<int32_t>(number)) value = Dim();
  }
  const int64_t count = std::ssize(fact.values);
  const bool fits = IsIndexType(dtype) && count <= kMostValues && Product(fact.shape) == count;
  if (!fits || std::ranges::none_of(fact.values, &Dim::is_known)) fact.values.clear();
}

std::vector<Fact> Apply(const Node& node, std::span<const Fact* const> inputs);

std::vector<Fact> FactsOfBody(const Body& body, std::span<const Fact* const> outer) {
  std::vector<std::vector<Fact>> facts;
  facts.reserve(body.nodes.size());
  const auto fact_at = [&](Edge edge) {
    return edge.node == kOuterInput ? outer[edge.port] : &facts[edge.node][edge.port];
  };
  std::vector<const Fact*> inputs;
  for (const Node& part : body.nodes) {
    inputs.resize(part.inputs.size());
    std::ranges::transform(part.inputs, inputs.begin(), fact_at);
    facts.push_back(Apply(part, inputs));
  }
  std::vector<Fact> outputs;
  outputs.reserve(body.results.size());
  for (const Edge result : body.results) outputs.push_back(*fact_at(result));
  return outputs;
}

// A node has the facts of its body, unless its op is one of the compiler's own that has a rule.
std::vector<Fact> Apply(const Node& node, std::span<const Fact* const> inputs) {
  if (node.is_const()) return {FactOf(node.value)};
  if (node.body && (node.op->rule == nullptr || !node.op->Has(kInternal))) return FactsOfBody(*node.body, inputs);
  std::vector<Fact> outputs(node.types.size());
  const OwnRule* own = node.op.is_plugin() ? node.As<OwnRule>() : nullptr;
  if ((node.op->rule == nullptr && own == nullptr) || outputs.empty()) return outputs;
  try {
    RuleContext context(node, inputs, outputs);
    own != nullptr ? own->Apply(context) : node.op->rule(context);
  } catch (const std::exception&) {
    // What the rule has set holds.
  }
  for (size_t port = 0; port < outputs.size(); ++port) Normalize(node.types[port], outputs[port]);
  return outputs;
}

// Of a loop's Merge, this is what holds for the first iteration.
std::vector<Fact> FromInputs(const Graph& graph, const Node& node) {
  if (node.op != op::kMerge) return Apply(node, graph.InputFacts(node));
  std::optional<Fact> merged;
  for (const Edge input : node.inputs) {
    if (!IsNextIteration(graph[input.node]))
      merged = merged ? Either(*merged, graph.FactOf(input)) : graph.FactOf(input);
  }
  return {merged.value_or(Fact()), {.shape = Dims()}};
}

// Gives each unknown dimension what `former` makes of the one that the node had there, or else a new symbol.
template <class Former>
void NameUnknowns(Graph& graph, const Node& node, std::vector<Fact>& facts, const Former& former) {
  for (size_t port = 0; port < facts.size(); ++port) {
    if (!facts[port].shape) continue;
    Dims& dims = *facts[port].shape;
    const bool had_them = port < node.facts.size() && node.facts[port].rank() == RankOf(dims);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].is_known() && had_them) dims[axis] = former((*node.facts[port].shape)[axis]);
      if (!dims[axis].is_known()) dims[axis] = Dim::Of(graph.NewSymbol());
    }
  }
}

// A sweep assumes of each loop variable what has held for it so far. If what comes round every loop fits the
// assumptions, they hold in all iterations, by induction; otherwise they are widened for another sweep. A symbol that
// belongs to a node in a loop stands for that node's size in the current iteration.
class Inference {
 public:
  explicit Inference(Graph& graph) : graph_(graph) {}

  void Run() {
    graph_.ForgetFacts();
    for (int sweep = 1;; ++sweep) {
      CheckStop();
      for (NodeId id = 0; id < graph_.size(); ++id) Visit(id);
      if (!Widen()) break;
      if (sweep < kMostSweeps) continue;
      for (auto& [merge, fact] : assumed_) fact = Fact();
    }
  }

 private:
  void Visit(NodeId id) {
    Node& node = graph_[id];
    const auto is_changed = [this](Edge input) { return changed_[input.node]; };
    const bool is_loop = IsLoopMerge(graph_, node);
    const bool is_stale = node.facts.empty() || is_loop || std::ranges::any_of(node.inputs, is_changed);
    changed_[id] = false;
    if (!is_stale) return;
    std::vector<Fact> facts = FromInputs(graph_, node);
    if (is_loop) {
      Fact& assumed = assumed_.try_emplace(id, facts[0]).first->second;
      facts[0] = assumed = Either(assumed, facts[0]);
    }
    // A node keeps its own symbols from sweep to sweep.
    NameUnknowns(graph_, node, facts, [&](const Dim& dim) { return owners_[dim.symbol()] == id ? dim : Dim(); });
    owners_.resize(graph_.symbol_count() + 1, id);
    changed_[id] = facts != node.facts;
    node.facts = std::move(facts);
  }

  // Returns whether an assumption was too narrow.
  bool Widen() {
    bool widened = false;
    for (auto& [merge, assumed] : assumed_) {
      Fact fact = assumed;
      for (const Edge input : graph_[merge].inputs) fact = Either(fact, graph_.FactOf(input));
      Normalize(graph_[merge].types[0], fact);
      widened |= fact != assumed;
      assumed = std::move(fact);
    }
    return widened;
  }

  Graph& graph_;
  std::map<NodeId, Fact> assumed_;                                // For the Merge of each loop variable.
  std::vector<NodeId> owners_ = {-1};                             // By symbol.
  std::vector<bool> changed_ = std::vector<bool>(graph_.size());  // In this sweep.
};

}  // namespace

void InferFacts(Graph& graph) { Inference(graph).Run(); }

bool UpdateFacts(Graph& graph, NodeId id) {
  Node& node = graph[id];
  if (IsLoopMerge(graph, node)) return false;
  std::vector<Fact> facts = FromInputs(graph, node);
  for (size_t port = 0; port < std::min(facts.size(), node.facts.size()); ++port) {
    if (!facts[port].shape) facts[port] = node.facts[port];
  }
  NameUnknowns(graph, node, facts, [](const Dim& dim) { return dim; });
  return std::exchange(node.facts, facts) != facts;
}

}  // namespace tfmini

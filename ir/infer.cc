#include "ir/infer.h"

#include <algorithm>

#include "core/tensors.h"
#include "ir/body.h"
#include "ir/facts.h"
#include "registry/ops/epilogue.h"

namespace tfmini {
namespace {

constexpr int64_t kMostValues = 64;
// Loop variables that have not settled after this many sweeps make all of them unknown.
constexpr int kMostSweeps = 12;

const ShapeRules& Rules() {
  static const ShapeRules rules = [] {
    ShapeRules all;
    for (const auto add : {AddArrayRules, AddMathRules, AddNetworkRules, AddFlowRules}) add(all);
    return all;
  }();
  return rules;
}

bool IsIndexType(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

Fact FactOf(const Tensor& value) {
  Fact fact{.shape = value.shape()};
  if (!IsIndexType(value.dtype()) || value.size() > kMostValues || value.on_device()) return fact;
  for (int64_t i = 0; i < value.size(); ++i) fact.values.emplace_back(IntAt(value, i));
  return fact;
}

// Rules compute in 64 bits, whatever the type. This drops the values that a tensor of the real type cannot have.
void Normalize(DType dtype, Fact& fact) {
  int64_t count = fact.shape ? 1 : 0;
  if (fact.shape) {
    for (int64_t& dim : *fact.shape) {
      dim = std::max(dim, kUnknown);
      count = std::min(count * std::clamp<int64_t>(dim, 0, kMostValues + 1), kMostValues + 1);
    }
  }
  for (MaybeInt& value : fact.values) {
    if (value && dtype == DType::kInt32 && *value != static_cast<int32_t>(*value)) value.reset();
  }
  const bool fits = IsIndexType(dtype) && count <= kMostValues && count == std::ssize(fact.values);
  if (!fits || std::ranges::none_of(fact.values, &MaybeInt::has_value)) fact.values.clear();
}

void Apply(const Node& node, const std::vector<const Fact*>& inputs, std::vector<Fact>& outputs);

Fact FactOfParts(const std::vector<Node>& parts, const std::vector<const Fact*>& outer) {
  std::vector<std::vector<Fact>> facts;
  for (const Node& part : parts) {
    std::vector<const Fact*> inputs;
    for (const Edge edge : part.inputs)
      inputs.push_back(edge.node == kOuterInput ? outer[edge.port] : &facts[edge.node][edge.port]);
    std::vector<Fact> outputs(part.types.size(), part.is_const() ? FactOf(part.value) : Fact());
    Apply(part, inputs, outputs);
    for (size_t port = 0; port < outputs.size(); ++port) Normalize(part.types[port], outputs[port]);
    facts.push_back(std::move(outputs));
  }
  return facts.back()[0];
}

void Apply(const Node& node, const std::vector<const Fact*>& inputs, std::vector<Fact>& outputs) {
  if (node.attrs.Has(kPartsAttr)) {
    outputs[0] = FactOfParts(UnpackParts(node.attrs.Functions(kPartsAttr)), inputs);
    return;
  }
  const ShapeRules::Rule rule = Rules().Find(BaseOp(node.op));
  if (rule == nullptr) return;
  RuleContext context(node, inputs, outputs);
  try {
    rule(context);
    if (const int residual = Epilogue::Of(node.attrs).residual; residual >= 0) {
      context.Set(0, Broadcast(context.output(0).shape, context.ShapeOf(residual)));
    }
  } catch (const std::exception&) {
    if (BaseOp(node.op) != node.op) context.SetAll(std::nullopt);
  }
}

// A sweep assumes of each loop variable what has held for it so far. If what comes round every loop fits the
// assumptions, they hold in all iterations, by induction; otherwise they are widened for another sweep.
class Inference {
 public:
  explicit Inference(const Graph& graph) : graph_(graph), facts_(graph.size()) {}

  std::vector<std::vector<PartialShape>> Run() {
    for (int sweep = 1;; ++sweep) {
      for (NodeId id = 0; id < graph_.size(); ++id) Visit(id);
      if (!Widen()) break;
      if (sweep < kMostSweeps) continue;
      for (auto& [merge, fact] : coming_round_) fact = Fact();
    }
    std::vector<std::vector<PartialShape>> shapes(facts_.size());
    for (size_t id = 0; id < facts_.size(); ++id) {
      for (Fact& fact : facts_[id]) shapes[id].push_back(std::move(fact.shape));
    }
    return shapes;
  }

 private:
  // Knows nothing of an edge that is invalid, or that does not come from before node `end`.
  const Fact& FactAt(Edge edge, NodeId end) const {
    const bool valid = edge.node >= 0 && edge.node < end && edge.port >= 0 && edge.port < std::ssize(facts_[edge.node]);
    return valid ? facts_[edge.node][edge.port] : nothing_;
  }

  void Visit(NodeId id) {
    const Node& node = graph_[id];
    std::vector<Fact>& outputs = facts_[id];
    outputs.assign(node.types.size(), Fact());
    if (outputs.empty()) return;
    if (node.is_const()) {
      outputs[0] = FactOf(node.value);
    } else if (node.op == "Merge") {
      outputs.back().shape = Shape();
      outputs[0] = Merged(id);
    } else {
      inputs_.clear();
      for (const Edge input : node.inputs) inputs_.push_back(&FactAt(input, id));
      Apply(node, inputs_, outputs);
    }
    for (size_t port = 0; port < outputs.size(); ++port) Normalize(node.types[port], outputs[port]);
  }

  Fact Merged(NodeId id) {
    std::optional<Fact> merged;
    bool is_loop = false;
    for (const Edge input : graph_[id].inputs) {
      is_loop |= input.node >= id;
      if (input.node < id) merged = merged ? Either(*merged, FactAt(input, id)) : FactAt(input, id);
    }
    if (!merged || !is_loop) return merged.value_or(Fact());
    const std::optional<Fact>& seen = coming_round_[id];
    return seen ? Either(*merged, *seen) : *merged;
  }

  // Returns whether an assumption was too narrow.
  bool Widen() {
    bool widened = false;
    for (auto& [merge, seen] : coming_round_) {
      Fact fact = facts_[merge][0];
      for (const Edge input : graph_[merge].inputs) fact = Either(fact, FactAt(input, graph_.size()));
      Normalize(graph_[merge].types[0], fact);
      if (fact == facts_[merge][0]) continue;
      seen = std::move(fact);
      widened = true;
    }
    return widened;
  }

  const Graph& graph_;
  const Fact nothing_;
  std::vector<std::vector<Fact>> facts_;
  std::map<NodeId, std::optional<Fact>> coming_round_;  // For the Merge of each loop variable.
  std::vector<const Fact*> inputs_;
};

}  // namespace

std::vector<std::vector<PartialShape>> InferShapes(const Graph& graph) { return Inference(graph).Run(); }

}  // namespace tfmini

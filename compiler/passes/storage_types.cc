// Chooses how values are stored and multiplied. A change of type is always a Cast node, so folding and the verifier see
// it.
#include <algorithm>
#include <map>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/types.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

constexpr DType kFloat = DType::kFloat32;

bool IsHalfProduct(const Graph& graph, const Node& node) {
  return node.op->Has(kTakesEpilogue | kBatchedProduct) && node.inputs.size() > 1 && IsHalf(node.types[0]) &&
         graph.ConstantAt(node.inputs[1]) != nullptr;
}

bool IsContinuous(const Node& node) {
  return node.op->Has(kContinuous | kChains | kArithmetic | kTakesEpilogue | kBatchedProduct | kReduces) &&
         node.op != op::kFloor;
}

bool PassesValuesOn(const Node& node) { return IsStructural(node) && !node.inputs.empty(); }

class Widener {
 public:
  explicit Widener(Rewriter& rewriter)
      : rewriter_(rewriter), graph_(rewriter.graph()), is_inexact_(graph_.size()), is_wide_(graph_.size()) {}

  void Run(WidenedNodes& widened) {
    while (SpreadInexactness()) {
    }
    const bool widens_containers = AreContainersPrivate();
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      const Node& node = graph_[id];
      is_wide_[id] = IsToWiden(id, widens_containers);
      if (widened.type == DType::kInvalid && IsHalfProduct(graph_, node)) widened.type = node.types[0];
      if (is_wide_[id] && !node.types.empty() && node.types[0] == widened.type) widened.names.insert(node.name);
    }
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      for (Edge& input : rewriter_.Edit(id).inputs) input = Converted(input, is_wide_[id]);
    }
    for (Edge& fetch : rewriter_.EditGraph().fetches) fetch = Converted(fetch, false);
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      if (is_wide_[id]) Retype(rewriter_.Edit(id));
    }
  }

 private:
  // A value is inexact if it stems from a product, whose rounding depends on the order of its sums. No graph can rely
  // on the last bit of such a value, while it may on that of any other. Returns whether it has found more of them.
  bool SpreadInexactness() {
    bool has_spread = false;
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      const auto hands_on = [this](Edge input) {
        return is_inexact_[input.node] && (IsFloat(graph_.TypeOf(input)) || IsHandle(graph_.TypeOf(input)));
      };
      if (is_inexact_[id] || !(IsHalfProduct(graph_, graph_[id]) || std::ranges::any_of(graph_[id].inputs, hands_on))) {
        continue;
      }
      is_inexact_[id] = has_spread = true;
    }
    return has_spread;
  }

  // Whether only the lists' own ops get to see them, so that their elements can have another type.
  bool AreContainersPrivate() const {
    const auto is_list = [this](Edge edge) { return graph_.TypeOf(edge) == DType::kVariant; };
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      const Node& node = graph_[id];
      const bool meets_list =
          std::ranges::any_of(node.inputs, is_list) || std::ranges::count(node.types, DType::kVariant) > 0;
      if (meets_list && !node.op->Has(kUsesContainer) && !PassesValuesOn(node)) return false;
    }
    return std::ranges::none_of(graph_.fetches, is_list);
  }

  bool IsToWiden(NodeId id, bool widens_containers) const {
    const Node& node = graph_[id];
    if (node.op == op::kCast) {
      const Edge input = node.inputs[0];
      return node.types[0] == kFloat ? IsHalf(graph_.TypeOf(input)) && is_wide_[input.node]
                                     : IsHalf(node.types[0]) && graph_.TypeOf(input) == kFloat && is_inexact_[id];
    }
    if (node.op->Has(kUsesContainer)) return widens_containers;
    return PassesValuesOn(node) || node.op->Has(kView | kReadsShapes | kRearranges) ||
           (is_inexact_[id] && IsContinuous(node));
  }

  // The value as a wide reader takes it, or as any other does.
  Edge Converted(Edge value, bool for_wide) {
    const DType declared = graph_.TypeOf(value);
    if (!IsHalf(declared) || is_wide_[value.node] == for_wide) return value;
    const auto [cast, is_new] = casts_.try_emplace(value);
    if (is_new) {
      const DType to = for_wide ? kFloat : declared;
      cast->second = rewriter_.Add({.name = graph_[value.node].name + "/cast",
                                    .op = OpOf(op::kCast),
                                    .inputs = {value},
                                    .attrs = {{"DstT", Attr::Type(to)},
                                              {"SrcT", Attr::Type(for_wide ? declared : kFloat)},
                                              {"Truncate", Attr::Bool(false)}},
                                    .types = {to}});
    }
    return cast->second;
  }

  static void Retype(Node& node) {
    std::ranges::replace_if(node.types, IsHalf, kFloat);
    if (node.op == op::kCast) {
      node.op = StructureOp(op::kIdentity);
      node.attrs = {{"T", Attr::Type(kFloat)}};
    }
    for (auto& [name, attr] : node.attrs) {
      const auto is_half = [](int64_t type) { return IsHalf(static_cast<DType>(type)); };
      if (attr.kind == Attr::Kind::kType) std::ranges::replace_if(attr.ints, is_half, static_cast<int64_t>(kFloat));
    }
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<bool> is_inexact_;
  std::vector<bool> is_wide_;
  std::map<Edge, Edge> casts_;
};

}  // namespace

bool HasHalfProducts(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (IsHalfProduct(graph, graph[id])) return true;
  }
  return false;
}

bool WidenedNodes::Contains(const Node& node) const {
  return names.contains(node.name) ||
         std::ranges::any_of(node.absorbed, [this](const std::string& name) { return names.contains(name); });
}

void WidenHalfNetworks(Rewriter& rewriter, WidenedNodes& widened) { Widener(rewriter).Run(widened); }

void AllowBFloat16(Rewriter& rewriter) {
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    const Node& node = rewriter[id];
    if (!GivesFloat32(node) || !(node.op->Has(kTakesEpilogue) || node.op == op::kAttention)) continue;
    ProductParams params = node.params ? *node.As<ProductParams>() : ProductParams();
    params.takes_bfloat16 = true;
    rewriter.Edit(id).params = std::make_shared<const ProductParams>(std::move(params));
  }
}

}  // namespace tfmini

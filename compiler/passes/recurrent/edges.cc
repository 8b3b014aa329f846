#include "compiler/passes/recurrent/edges.h"

#include <algorithm>
#include <set>

#include "compiler/passes/passes.h"
#include "core/mapped.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini::recurrent {
namespace {

bool HoldsOnly(const Graph& graph, Edge edge, float wanted, OpId like_op) {
  const Node& node = graph[Forwarded(graph, edge).node];
  if (node.op == like_op) return true;
  const Tensor* value = graph.ConstantAt(node.op == op::kFill ? node.inputs[1] : edge);
  if (value == nullptr || value->dtype() != DType::kFloat32 || value->rank() > 2) return false;
  const Tensor aligned = Aligned(*value);
  const float* values = aligned.data<float>();
  return std::all_of(values, values + aligned.size(), [wanted](float x) { return x == wanted; });
}

}  // namespace

Edge Forwarded(const Graph& graph, Edge edge) {
  while (ForwardsInput(graph[edge.node])) edge = graph[edge.node].inputs[0];
  return edge;
}

Edge Source(const Graph& graph, Edge edge) {
  for (;;) {
    edge = Forwarded(graph, edge);
    const Node& node = graph[edge.node];
    if (node.op != op::kMul || node.types[0] != DType::kFloat32 || !HoldsOnly(graph, node.inputs[1], 1, op::kOnesLike))
      return edge;
    edge = node.inputs[0];
  }
}

const Node* Producer(const Graph& graph, Edge edge, OpId op) {
  const Node& node = graph[Source(graph, edge).node];
  return node.op == op ? &node : nullptr;
}

std::optional<double> RealAt(const Graph& graph, Edge edge) {
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || value->rank() != 0 || !TypeSet(kFloatTypes + kIntTypes).contains(value->dtype())) return {};
  return tfmini::RealAt(Aligned(*value), 0);
}

std::optional<std::vector<int64_t>> IntsAt(const Graph& graph, Edge edge) {
  constexpr int64_t kLongest = 1 << 20;
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || value->rank() > 1 || value->size() > kLongest || !TypeSet(kIntTypes).contains(value->dtype()))
    return {};
  return IntsFromTensor(Aligned(*value));
}

bool IsLastAxis(const Graph& graph, Edge edge, int rank) {
  return HoldsInts(graph, edge, {rank - 1}) || HoldsInts(graph, edge, {-1});
}

bool HoldsZeros(const Graph& graph, Edge edge) { return HoldsOnly(graph, edge, 0, op::kZerosLike); }

Edge SourceOfIntegers(const Graph& graph, Edge edge) {
  constexpr TypeSet kWide = {DType::kInt32, DType::kInt64};
  for (const Node* cast = nullptr; (cast = Producer(graph, edge, op::kCast)) != nullptr; edge = cast->inputs[0]) {
    if (!kWide.contains(cast->types[0]) || !kWide.contains(graph.TypeOf(cast->inputs[0]))) break;
  }
  return Source(graph, edge);
}

std::optional<Rearranged> Rearranged::Deeper(const Graph& graph) const {
  const Node& node = graph[source.node];
  if (node.inputs.empty()) return {};
  Rearranged deeper = *this;
  deeper.source = node.inputs[0];
  if (node.op == op::kIdentity) return deeper;
  if (node.op == op::kTranspose && HoldsInts(graph, node.inputs[1], {1, 0, 2})) {
    deeper.swapped = !swapped;
    if (reversed_axis >= 0) deeper.reversed_axis = 1 - reversed_axis;
    return deeper;
  }
  for (int axis = 0; axis < 2; ++axis) {
    std::optional<Edge> own_lengths;
    if (node.op == op::kReverseSequence && node.attrs.Int("seq_dim") == axis &&
        node.attrs.Int("batch_dim") == 1 - axis) {
      own_lengths = SourceOfIntegers(graph, node.inputs[1]);
    } else if (node.op != op::kReverseV2 || !HoldsInts(graph, node.inputs[1], {axis})) {
      continue;
    }
    const bool undoes = reversed_axis == axis && lengths == own_lengths;
    if (reversed_axis >= 0 && !undoes) break;
    deeper.reversed_axis = undoes ? -1 : axis;
    deeper.lengths = undoes ? std::nullopt : own_lengths;
    return deeper;
  }
  return {};
}

std::vector<Edge> ContextOf(const Graph& graph, std::vector<Edge> edges, const std::vector<Edge>& kept,
                            FunctionRef<bool(NodeId)> dissolves) {
  std::set<Edge> seen(kept.begin(), kept.end());
  std::vector<Edge> context;
  while (!edges.empty()) {
    const Edge edge = edges.back();
    edges.pop_back();
    const Node& node = graph[edge.node];
    if (!seen.insert(edge).second || node.op == op::kFeed) continue;
    const bool does_nothing = node.is_const() || node.op == op::kIdentity || node.op == op::kNoOp;
    if (does_nothing || (!node.stateful && !IsStructural(node)) || dissolves(edge.node)) {
      edges.insert(edges.end(), node.inputs.begin(), node.inputs.end());
      edges.insert(edges.end(), node.after.begin(), node.after.end());
    } else {
      context.push_back(edge);
    }
  }
  return context;
}

Edge NodeAdder::Add(OpId op, std::vector<Edge> inputs, AttrMap attrs, std::vector<DType> types) {
  return {graph_.Add({.name = fmt::format("{}/{}", name_, op.name),
                      .op = OpOf(op),
                      .inputs = std::move(inputs),
                      .after = after_,
                      .attrs = std::move(attrs),
                      .types = std::move(types)}),
          0};
}

Edge NodeAdder::Dims(Edge x, const Tensor& axes, DType dtype) {
  return Gather(Add(op::kShape, {x}, {{"T", Attr::Type(graph_.TypeOf(x))}, {"out_type", Attr::Type(dtype)}}, {dtype}),
                Const(axes));
}

Edge NodeAdder::Gather(Edge x, Edge indices) {
  const DType dtype = graph_.TypeOf(x);
  return Add(op::kGatherV2, {x, indices, Const(Tensor::Scalar(0))},
             {{"Taxis", Attr::Type(DType::kInt32)},
              {"Tindices", Attr::Type(graph_.TypeOf(indices))},
              {"Tparams", Attr::Type(dtype)},
              {"batch_dims", Attr::Int(0)}},
             {dtype});
}

Edge NodeAdder::Swapped(Edge x) {
  const DType dtype = graph_.TypeOf(x);
  return Add(op::kTranspose, {x, Const(Tensor::From<int32_t>({3}, {1, 0, 2}))},
             {{"T", Attr::Type(dtype)}, {"Tperm", Attr::Type(DType::kInt32)}}, {dtype});
}

Edge NodeAdder::Reversed(Edge x, int axis, std::optional<Edge> lengths) {
  const DType dtype = graph_.TypeOf(x);
  if (!lengths) {
    return Add(op::kReverseV2, {x, Const(Tensor::From<int32_t>({1}, {axis}))},
               {{"T", Attr::Type(dtype)}, {"Tidx", Attr::Type(DType::kInt32)}}, {dtype});
  }
  return Add(op::kReverseSequence, {x, *lengths},
             {{"T", Attr::Type(dtype)},
              {"Tlen", Attr::Type(graph_.TypeOf(*lengths))},
              {"batch_dim", Attr::Int(1 - axis)},
              {"seq_dim", Attr::Int(axis)}},
             {dtype});
}

NodeId NodeAdder::Halves(Edge x) {
  const DType dtype = graph_.TypeOf(x);
  return Add(op::kSplit, {Const(Tensor::Scalar(2)), x}, {{"T", Attr::Type(dtype)}, {"num_split", Attr::Int(2)}},
             {dtype, dtype})
      .node;
}

void BecomeIdentity(Node& node, Edge value, std::vector<Edge> after) {
  Node identity = IdentityNode(node.name, value, node.types[0]);
  identity.after = std::move(after);
  if (!node.facts.empty()) identity.facts = {node.facts[0]};
  node = std::move(identity);
}

}  // namespace tfmini::recurrent

#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/shape_terms.h"
#include "core/tensors.h"
#include "registry/ops/einsum_terms.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini {
namespace {

using Terms = std::vector<ShapeTerm>;

constexpr DType kFloat = DType::kFloat32;

AttrMap AnyRankAttrs(bool transpose_b) {
  return {{"T", Attr::Type(kFloat)},
          {"transpose_a", Attr::Bool(false)},
          {"transpose_b", Attr::Bool(transpose_b)},
          {kAnyRankAttr, Attr::Bool(true)}};
}

// The float32 constant that is the second factor of a product, if there is one.
const Tensor* WeightsOf(const Graph& graph, const Node& node) {
  if (!GivesFloat32(node) || node.inputs.size() != 2 || graph.TypeOf(node.inputs[0]) != kFloat) return nullptr;
  const Tensor* weights = graph.ConstantAt(node.inputs[1]);
  return weights != nullptr && weights->dtype() == kFloat && weights->size() > 0 ? weights : nullptr;
}

bool IsDenseLayer(const Graph& graph, const Node& node) {
  const Tensor* weights = node.op == "MatMul" ? WeightsOf(graph, node) : nullptr;
  return weights != nullptr && weights->rank() == 2 && !node.attrs.Bool("transpose_a");
}

int64_t ColumnsOf(const Graph& graph, const Node& dense) {
  return graph.ConstantAt(dense.inputs[1])->dim(dense.attrs.Bool("transpose_b") ? 0 : 1);
}

void FromBatchMatMul(const Graph& graph, Node& node) {
  const Tensor* weights = WeightsOf(graph, node);
  if (weights == nullptr || weights->rank() != 2 || node.attrs.Bool("adj_x")) return;
  node.op = "MatMul";
  node.attrs = AnyRankAttrs(node.attrs.Bool("adj_y"));
}

// A Reshape of `value` to the first `kept` dimensions of `like`, and then `rest`.
Node Reshaped(Graph& graph, const std::string& name, Edge value, Edge like, int kept, const Shape& rest) {
  const Attr index = Attr::Type(DType::kInt64);
  const auto ints = [&](const Shape& shape, const Shape& values) {
    return graph.AddConst(name + "/dims", Tensor::From<int64_t>(shape, {values.begin(), values.end()}));
  };
  const auto add = [&](const char* op, std::vector<Edge> inputs, AttrMap attrs) -> Edge {
    return {graph.Add({name + "/" + op, op, std::move(inputs), {}, std::move(attrs), {DType::kInt64}}), 0};
  };
  Edge shape = add("Shape", {like}, {{"T", Attr::Type(kFloat)}, {"out_type", index}});
  shape = add("Slice", {shape, ints({1}, {0}), ints({1}, {kept})}, {{"T", index}, {"Index", index}});
  shape = add("ConcatV2", {shape, ints({rest.rank()}, rest), ints({}, {0})},
              {{"T", index}, {"N", Attr::Int(2)}, {"Tidx", index}});
  return {name, "Reshape", {value, shape}, {}, {{"T", Attr::Type(kFloat)}, {"Tshape", index}}, {kFloat}};
}

// For equations such as "abc,cde->abde" and "...cd,ecd->...e".
void FromEinsum(Graph& graph, GraphIndex& index, NodeId id) {
  Node& node = graph[id];
  const Tensor* weights = WeightsOf(graph, node);
  const auto terms = weights != nullptr ? EinsumTerms::Parse(node.attrs.String("equation")) : std::nullopt;
  if (!terms) return;
  const auto& [left, right] = terms->operands;
  const std::string summed = terms->Summed();
  const std::string leading = left.substr(0, left.size() - summed.size());
  const std::string columns = terms->result.substr(std::min(leading.size(), terms->result.size()));
  const bool transposed = right != summed + columns;
  if (summed.empty() || columns.empty() || left != leading + summed || terms->result != leading + columns ||
      (transposed && right != columns + summed) || right.find('.') != std::string::npos ||
      weights->rank() != std::ssize(right)) {
    return;
  }
  const auto split = static_cast<int>(transposed ? columns.size() : summed.size());
  const Shape head = SubShape(weights->shape(), 0, split);
  const Shape tail = SubShape(weights->shape(), split, weights->rank());
  const Shape& inner = transposed ? tail : head;
  const Shape& outer = transposed ? head : tail;
  const Edge x = node.inputs[0];
  const Shape shape = index.ShapeOf(x).value_or(Shape());
  const int kept = shape.rank() - inner.rank();
  const bool open = leading.find('.') != std::string::npos;
  if (kept < 1 || (open ? kept + 1 < std::ssize(leading) : kept != std::ssize(leading)) ||
      (inner.rank() > 1 && SubShape(shape, kept, shape.rank()) != inner)) {
    return;
  }

  node.op = "MatMul";
  node.attrs = AnyRankAttrs(transposed);
  if (weights->rank() > 2) {
    KeepContextOf(graph, node.inputs[1], node.after);
    node.inputs[1] =
        graph.AddConst(node.name + "/weights", ViewOf(*weights, {head.num_elements(), tail.num_elements()}));
  }
  if (inner.rank() > 1) {
    node.inputs[0] = {graph.Add(Reshaped(graph, node.name + "/rows", x, x, kept, {inner.num_elements()})), 0};
  }
  if (outer.rank() > 1) node = Reshaped(graph, node.name + "/unflatten", {graph.Add(node), 0}, x, kept, outer);
}

// Whether a Reshape is given these dimensions, of which a constant may leave one open.
bool Reshapes(ShapeTerms& terms, const Node& reshape, const Terms& wanted) {
  std::optional<Terms> given = terms.At(reshape.inputs[1]);
  if (!given || given->size() != wanted.size()) return false;
  const auto open = std::ranges::find(*given, ShapeTerm{.factor = -1});
  if (open != given->end()) *open = wanted[open - given->begin()];
  return given == wanted;
}

// Leaves out the reshapes to a matrix and back, where they provably do no more than that.
bool FromTensordot(Graph& graph, GraphIndex& index, NodeId id) {
  const Node& restore = graph[id];
  const NodeId product = restore.inputs[0].node;
  if (!IsDenseLayer(graph, graph[product]) || index.SoleReader(product) != id) return false;
  const Node& flatten = graph[graph[product].inputs[0].node];
  if (flatten.op != "Reshape") return false;
  Node dense = graph[product];
  const auto keep_context = [&](const Node& node) {
    dense.after.insert(dense.after.end(), node.after.begin(), node.after.end());
    if (graph.ConstantAt(node.inputs[1]) != nullptr) KeepContextOf(graph, node.inputs[1], dense.after);
  };
  keep_context(flatten);
  keep_context(restore);
  Edge x = flatten.inputs[0];
  const Shape shape = index.ShapeOf(x).value_or(Shape());
  const int last = shape.rank() - 1;
  if (const Node& transpose = graph[x.node]; transpose.op == "Transpose") {
    const std::optional<Shape> order = IntsAt(graph, transpose.inputs[1]);
    if (order && order->rank() > 0 && (*order)[0] == 0 && order->end()[-1] == last &&
        std::ranges::adjacent_find(*order, std::greater_equal()) == order->end()) {
      keep_context(transpose);
      x = transpose.inputs[0];
    }
  }
  if (last < 1) return false;
  ShapeTerms terms(graph, x, shape);
  Terms result = terms.Leading(last);
  result.push_back({.factor = ColumnsOf(graph, dense)});
  if (!Reshapes(terms, flatten, {terms.Product(0, last), terms.Product(last, last + 1)}) ||
      !Reshapes(terms, restore, result)) {
    return false;
  }
  dense.after.insert(dense.after.end(), terms.context().begin(), terms.context().end());
  dense.inputs[0] = x;
  dense.attrs = AnyRankAttrs(dense.attrs.Bool("transpose_b"));
  dense.absorbed.push_back(restore.name);
  graph[id] = std::move(dense);
  return true;
}

// Swaps a Reshape with its only reader, if that is an activation, or meets the columns before it with a constant.
bool Sink(Graph& graph, NodeId reshape, NodeId reader, const Shape& shape, int64_t columns) {
  Node step = graph[reader];
  const int side = step.inputs[0].node == reshape ? 0 : 1;
  if (step.op == "AddV2" || step.op == "Mul" || (step.op == "BiasAdd" && side == 0)) {
    Edge& operand = step.inputs[1 - side];
    const Tensor* constant = graph.ConstantAt(operand);
    if (constant == nullptr) return false;
    if (step.op == "BiasAdd" && (constant->rank() != 1 || shape.rank() < 2)) return false;
    if (constant->rank() > 0) {
      const int first = shape.rank() - constant->rank();
      if (constant->size() != columns || first < 0 || SubShape(shape, first, shape.rank()) != constant->shape()) {
        return false;
      }
      KeepContextOf(graph, operand, step.after);
      operand = graph.AddConst(step.name + "/columns", ViewOf(*constant, {columns}));
    }
  } else if (ActivationOf(step.op) == Activation::kNone) {
    return false;
  }
  step.inputs[side] = std::exchange(graph[reshape].inputs[0], {reshape, 0});
  graph[reader] = std::exchange(graph[reshape], std::move(step));
  return true;
}

}  // namespace

void ExposeDenseLayers(Graph& graph) {
  GraphIndex index(graph);
  const NodeId count = graph.size();
  bool changed = false;
  for (NodeId id = 0; id < count; ++id) {
    const std::string& op = graph[id].op;
    if (op == "BatchMatMulV2" || op == "BatchMatMulV3") FromBatchMatMul(graph, graph[id]);
    if (op == "Reshape") changed |= FromTensordot(graph, index, id);
  }
  for (NodeId id = 0; id < count; ++id) {
    if (graph[id].op == "Einsum") FromEinsum(graph, index, id);
  }
  if (changed || graph.size() != count) graph.Prune();
}

void SinkReshapes(Graph& graph) {
  GraphIndex index(graph);
  const NodeId count = graph.size();
  bool changed = false;
  for (NodeId id = 0; id < count; ++id) {
    if (graph[id].op != "Reshape") continue;
    const NodeId product = graph[id].inputs[0].node;
    if (!IsDenseLayer(graph, graph[product]) || index.SoleReader(product) != id) continue;
    const int64_t columns = ColumnsOf(graph, graph[product]);
    for (NodeId at = id, next = index.SoleReader(at); next >= 0; at = next, next = index.SoleReader(at)) {
      if (!Sink(graph, at, next, index.ShapeOf({id, 0}).value_or(Shape()), columns)) break;
      changed = true;
    }
  }
  if (changed) graph.Prune();
}

}  // namespace tfmini

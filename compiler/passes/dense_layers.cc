#include <algorithm>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "registry/ops/einsum_terms.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini {
namespace {

constexpr DType kFloat = DType::kFloat32;

// All such nodes have one set of parameters, so that equal ones can be shared.
Node Dense(std::string name, Edge x, Edge weights, bool transpose_b) {
  static const auto any_rank = [] {
    ProductParams params;
    params.any_rank = true;
    return std::make_shared<const ProductParams>(params);
  }();
  return {.name = std::move(name),
          .op = OpOf(op::kMatMul),
          .inputs = {x, weights},
          .attrs = {{"T", Attr::Type(kFloat)},
                    {"transpose_a", Attr::Bool(false)},
                    {"transpose_b", Attr::Bool(transpose_b)}},
          .types = {kFloat},
          .params = any_rank};
}

// The float32 constant that is the second factor of a product, if there is one.
const Tensor* WeightsOf(const Graph& graph, const Node& node) {
  if (!GivesFloat32(node) || node.inputs.size() != 2 || graph.TypeOf(node.inputs[0]) != kFloat) return nullptr;
  const Tensor* weights = graph.ConstantAt(node.inputs[1]);
  return weights != nullptr && weights->dtype() == kFloat && weights->size() > 0 ? weights : nullptr;
}

bool IsDenseLayer(const Graph& graph, const Node& node) {
  const Tensor* weights = node.op == op::kMatMul ? WeightsOf(graph, node) : nullptr;
  return weights != nullptr && weights->rank() == 2 && !node.attrs.Bool("transpose_a");
}

int64_t ColumnsOf(const Graph& graph, const Node& dense) {
  return graph.ConstantAt(dense.inputs[1])->dim(dense.attrs.Bool("transpose_b") ? 0 : 1);
}

void FromBatchMatMul(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const Node& node = graph[id];
  const Tensor* weights = WeightsOf(graph, node);
  if (weights == nullptr || weights->rank() < 2 || node.attrs.Bool("adj_x")) return;
  // Batch axes of size 1 add nothing, if the other factor has as many.
  const Shape matrix = SubShape(weights->shape(), weights->rank() - 2, weights->rank());
  Edge right = node.inputs[1];
  if (weights->rank() > 2) {
    if (matrix.num_elements() != weights->size() || graph.FactOf(node.inputs[0]).rank() < weights->rank()) return;
    right = rewriter.AddConst(node.name + "/weights", ViewOf(*weights, matrix));
  }
  rewriter.Replace(id, Dense(node.name, node.inputs[0], right, node.attrs.Bool("adj_y")));
}

// A product of two computed tensors transposes them as it reads them.
void TakeTransposes(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  for (const int side : {0, 1}) {
    const Node& node = graph[id];
    const NodeId source = node.inputs[side].node;
    if (!GivesFloat32(node) || graph[source].op != op::kTranspose || graph.ConstantAt(node.inputs[1]) != nullptr)
      continue;
    Shape order = IntsAt(graph, graph[source].inputs[1]).value_or(Shape());
    if (order.rank() < 2 || graph.FactOf(graph[source].inputs[0]).rank() != order.rank()) continue;
    std::swap(order.end()[-1], order.end()[-2]);
    bool is_in_order = true;
    for (int axis = 0; axis < order.rank(); ++axis) is_in_order &= order[axis] == axis;
    if (!is_in_order) continue;
    Node product = node;
    const char* flag = side == 0 ? "adj_x" : "adj_y";
    product.attrs.Set(flag, Attr::Bool(!node.attrs.Bool(flag)));
    product.inputs[side] = graph[source].inputs[0];
    rewriter.Replace(id, std::move(product), {source});
  }
}

// A Reshape of `value` to the first `kept` dimensions of `like`, and then `rest`.
Node Reshaped(Rewriter& rewriter, const std::string& name, Edge value, Edge like, int kept, const Shape& rest) {
  const Attr index = Attr::Type(DType::kInt64);
  const auto ints = [&](const Shape& shape, const Shape& values) {
    return rewriter.AddConst(name + "/dims", Tensor::From<int64_t>(shape, {values.begin(), values.end()}));
  };
  const auto add = [&](OpId op, std::vector<Edge> inputs, AttrMap attrs) -> Edge {
    return rewriter.Add(
        {fmt::format("{}/{}", name, op.name), OpOf(op), std::move(inputs), {}, std::move(attrs), {DType::kInt64}});
  };
  Edge shape = add(op::kShape, {like}, {{"T", Attr::Type(kFloat)}, {"out_type", index}});
  shape = add(op::kSlice, {shape, ints({1}, {0}), ints({1}, {kept})}, {{"T", index}, {"Index", index}});
  shape = add(op::kConcatV2, {shape, ints({rest.rank()}, rest), ints({}, {0})},
              {{"T", index}, {"N", Attr::Int(2)}, {"Tidx", index}});
  return {name, OpOf(op::kReshape), {value, shape}, {}, {{"T", Attr::Type(kFloat)}, {"Tshape", index}}, {kFloat}};
}

// For equations such as "abc,cde->abde" and "...cd,ecd->...e".
void FromEinsum(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const Node& node = graph[id];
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
  const Shape shape = ShapeAt(graph, x).value_or(Shape());
  const int kept = shape.rank() - inner.rank();
  const bool open = leading.find('.') != std::string::npos;
  if (kept < 1 || (open ? kept + 1 < std::ssize(leading) : kept != std::ssize(leading)) ||
      (inner.rank() > 1 && SubShape(shape, kept, shape.rank()) != inner)) {
    return;
  }

  Node dense = Dense(node.name, x, node.inputs[1], transposed);
  if (weights->rank() > 2) {
    dense.inputs[1] =
        rewriter.AddConst(node.name + "/weights", ViewOf(*weights, {head.num_elements(), tail.num_elements()}));
  }
  if (inner.rank() > 1)
    dense.inputs[0] = rewriter.Add(Reshaped(rewriter, node.name + "/rows", x, x, kept, {inner.num_elements()}));
  if (outer.rank() <= 1) return rewriter.Replace(id, std::move(dense));
  dense.after = rewriter.ContextOf({id}, dense.inputs);
  rewriter.ReplaceOutputs(
      id, {Reshaped(rewriter, node.name + "/unflatten", rewriter.Add(std::move(dense)), x, kept, outer)});
}

// Leaves out the reshapes to a matrix and back, where the facts show that they do no more than that.
void FromTensordot(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const NodeId product = graph[id].inputs[0].node;
  if (!IsDenseLayer(graph, graph[product]) || rewriter.SoleReader(product) != id) return;
  const Node& matmul = graph[product];
  const NodeId flatten = matmul.inputs[0].node;
  if (graph[flatten].op != op::kReshape) return;
  NodeSet replaced = {product, flatten};
  Edge x = graph[flatten].inputs[0];
  const Dims dims = graph.FactOf(x).shape.value_or(Dims());
  const int last = static_cast<int>(dims.size()) - 1;
  if (last < 1 || !HasDims(graph, {flatten, 0}, {Product(Part(dims, 0, last)), dims[last]}) ||
      !HasDims(graph, {id, 0}, Joined(Part(dims, 0, last), {ColumnsOf(graph, matmul)}))) {
    return;
  }
  if (const Node& transpose = graph[x.node]; transpose.op == op::kTranspose) {
    const std::optional<Shape> order = IntsAt(graph, transpose.inputs[1]);
    if (order && order->rank() > 0 && (*order)[0] == 0 && order->end()[-1] == last &&
        std::ranges::adjacent_find(*order, std::greater_equal()) == order->end()) {
      replaced.insert(x.node);
      x = transpose.inputs[0];
    }
  }
  rewriter.Replace(id, Dense(matmul.name, x, matmul.inputs[1], matmul.attrs.Bool("transpose_b")), replaced);
}

// What node `id` does to the reshaped product that it reads from `source`, done to `matrix` instead. Nothing unless it
// is an activation, or meets the columns with a constant.
std::optional<Edge> AppliedToMatrix(Rewriter& rewriter, NodeId id, NodeId source, Edge matrix, const Shape& shape,
                                    int64_t columns) {
  const Graph& graph = rewriter.graph();
  Node step = graph[id];
  const int side = step.inputs[0].node == source ? 0 : 1;
  if (step.op == op::kAddV2 || step.op == op::kMul || (step.op == op::kBiasAdd && side == 0)) {
    Edge& operand = step.inputs[1 - side];
    const Tensor* constant = graph.ConstantAt(operand);
    if (constant == nullptr) return {};
    if (step.op == op::kBiasAdd && (constant->rank() != 1 || shape.rank() < 2)) return {};
    if (constant->rank() > 0) {
      const int first = shape.rank() - constant->rank();
      if (constant->size() != columns || first < 0 || SubShape(shape, first, shape.rank()) != constant->shape())
        return {};
      operand = rewriter.AddConst(step.name + "/columns", ViewOf(*constant, {columns}));
    }
  } else if (step.op->activation == Activation::kNone) {
    return {};
  }
  step.after = rewriter.ContextOf({id}, step.inputs);
  step.inputs[side] = matrix;
  return rewriter.Add(std::move(step));
}

}  // namespace

void ExposeDenseLayers(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (graph[id].op == op::kReshape) FromTensordot(rewriter, id);
  }
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (graph[id].op == op::kBatchMatMulV2) TakeTransposes(rewriter, id);
    if (graph[id].op->Has(kBatchedProduct))
      graph[id].op == op::kEinsum ? FromEinsum(rewriter, id) : FromBatchMatMul(rewriter, id);
  }
}

void SinkReshapes(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (graph[id].op != op::kReshape) continue;
    Node reshape = graph[id];
    const NodeId product = reshape.inputs[0].node;
    if (!IsDenseLayer(graph, graph[product]) || rewriter.SoleReader(product) != id) continue;
    const Shape shape = ShapeAt(graph, {id, 0}).value_or(Shape());
    NodeId last = id;
    for (NodeId next = 0; (next = rewriter.SoleReader(last)) >= 0; last = next) {
      const std::optional<Edge> matrix =
          AppliedToMatrix(rewriter, next, last, reshape.inputs[0], shape, ColumnsOf(graph, graph[product]));
      if (!matrix) break;
      reshape.inputs[0] = *matrix;
    }
    if (last == id) continue;
    const Edge result = rewriter.Add(std::move(reshape));
    rewriter.Redirect({last, 0}, result);
    rewriter.Redirect({last, Edge::kNodeItself}, result);
  }
}

}  // namespace tfmini

// A causal mask takes memory and time by the square of the length, while one value for each diagonal says as much.
#include <algorithm>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/shapes.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

constexpr int kLongestWay = 8;
constexpr DType kInt = DType::kInt32;

// Whether the node gives its input's elements in their order.
bool KeepsOrder(const Graph& graph, const Node& node) {
  if (node.op->Has(kView)) return !IsStructural(node);
  if (node.op != op::kStridedSlice) return false;
  const Shape steps = IntsAt(graph, node.inputs[3]).value_or(Shape{0});
  return std::ranges::count(steps, 1) == steps.rank() &&
         AreSame(Product(node.facts[0].shape), Product(graph.FactOf(node.inputs[0]).shape));
}

// Rewrites one mask of shape [1..., rows, columns]. Functions give the vector of a value's diagonals, or nothing.
class Mask {
 public:
  Mask(Rewriter& rewriter, Edge edge, bool may_read_feeds)
      : rewriter_(rewriter),
        graph_(rewriter.graph()),
        edge_(edge),
        dims_(graph_.FactOf(edge).shape.value_or(Dims())),
        may_read_feeds_(may_read_feeds) {}

  void ReplaceIn(NodeId reader, size_t input) {
    if (dims_.size() < 2 || rows() == 1 || columns() == 1 || !IsMatrix(edge_)) return;
    const std::optional<Edge> values = DiagonalsOf(edge_, kLongestWay);
    if (!values) return;
    std::vector<Edge> sizes(dims_.size() - 2, Int(1));
    sizes.insert(sizes.end(), {sizes_[0], sizes_[1]});
    Node shape = NewNode(graph_, Name(), op::kPack, sizes);
    shape.attrs.Set("axis", Attr::Int(0));
    shape.attrs.Set("N", Attr::Int(std::ssize(sizes)));
    const Edge matrix = Add(op::kDiagonals, {*values, rewriter_.Add(std::move(shape))});
    Node node = graph_[reader];
    node.inputs[input] = matrix;
    rewriter_.Replace(reader, std::move(node), replaced_);
  }

 private:
  // A tensor of consecutive integers.
  struct Indices {
    bool runs_down;
    int64_t first;
  };

  Dim rows() const { return dims_.end()[-2]; }
  Dim columns() const { return dims_.back(); }
  std::string Name() const { return graph_[edge_.node].name + "/diagonals"; }
  Edge Int(int64_t value) { return rewriter_.AddConst(Name(), Tensor::Scalar(static_cast<int32_t>(value))); }
  Edge Add(OpId op, std::vector<Edge> inputs, DType type = DType::kInvalid) {
    return rewriter_.Add(NewNode(graph_, Name(), op, std::move(inputs), type));
  }

  bool HasShape(Edge edge, Dim height, Dim width) const {
    Dims dims = graph_.FactOf(edge).shape.value_or(Dims{0});
    if (dims.size() > dims_.size()) return false;
    dims.insert(dims.begin(), dims_.size() - dims.size(), 1);
    return AreSame(dims.end()[-2], height) && AreSame(dims.back(), width) &&
           std::all_of(dims.begin(), dims.end() - 2, [](const Dim& dim) { return dim == 1; });
  }
  bool IsMatrix(Edge edge) const { return HasShape(edge, rows(), columns()); }

  std::optional<int64_t> NumberAt(Edge edge) const {
    const Dims& values = graph_.FactOf(edge).values;
    const std::optional<int64_t> number = values.size() == 1 ? values[0].number() : std::nullopt;
    return number && *number > -INT16_MAX && *number < INT16_MAX ? number : std::nullopt;
  }

  // An open size is taken from a feed. The graph may ask the scores for it, which fused attention does not keep.
  std::optional<Edge> SizeOf(Dim dim) {
    if (dim.number()) return *dim.number() <= INT32_MAX / 2 ? std::optional(Int(*dim.number())) : std::nullopt;
    for (const NodeId feed : may_read_feeds_ ? graph_.feeds : std::vector<NodeId>()) {
      const Dims dims = graph_.FactOf({feed, 0}).shape.value_or(Dims());
      const auto found = std::ranges::find(dims, dim);
      if (found == dims.end()) continue;
      Node shape = NewNode(graph_, Name(), op::kShape, {{feed, 0}}, kInt);
      shape.attrs.Set("out_type", Attr::Type(kInt));
      Node size =
          NewNode(graph_, Name(), op::kGatherV2, {rewriter_.Add(std::move(shape)), Int(found - dims.begin()), Int(0)});
      size.attrs.Set("batch_dims", Attr::Int(0));
      return rewriter_.Add(std::move(size));
    }
    return std::nullopt;
  }

  // Of the column minus the row.
  std::optional<Edge> Distances() {
    const std::optional<Edge> height = SizeOf(rows());
    const std::optional<Edge> width = SizeOf(columns());
    if (!height || !width) return std::nullopt;
    sizes_ = {*height, *width};
    Node range = NewNode(graph_, Name(), op::kRange, {Add(op::kNeg, {*height}), *width, Int(1)});
    range.attrs = {{"Tidx", Attr::Type(kInt)}};
    return rewriter_.Add(std::move(range));
  }

  std::optional<Edge> DiagonalsOf(Edge edge, int budget) {
    const Node& node = graph_[edge.node];
    if (budget == 0 || node.inputs.empty() || !IsMatrix(edge)) return std::nullopt;
    replaced_.insert(edge.node);
    if (KeepsOrder(graph_, node)) return DiagonalsOf(node.inputs[0], budget - 1);
    if (node.op == op::kMatrixBandPart) return OfBand(node);
    const bool is_element_wise = node.op->axes == "b" || (node.op->axes == "x" && !node.op->Has(kReadsShapes));
    if (!is_element_wise || IsStructural(node)) return std::nullopt;
    const auto is_tensor = [this](Edge input) { return graph_.FactOf(input).rank() != 0; };
    if (std::ranges::count_if(node.inputs, is_tensor) != 1) return OfComparison(node);
    Node on_vector = node;
    Edge& operand = *std::ranges::find_if(on_vector.inputs, is_tensor);
    const std::optional<Edge> values = DiagonalsOf(operand, budget - 1);
    if (!values) return std::nullopt;
    operand = *values;
    return rewriter_.Add(std::move(on_vector));
  }

  std::optional<Edge> OfBand(const Node& band) {
    const Node& fill = graph_[band.inputs[0].node];
    if (fill.op != op::kFill || graph_.FactOf(fill.inputs[1]).rank() != 0) return std::nullopt;
    replaced_.insert(band.inputs[0].node);
    Edge values = fill.inputs[1];
    const Edge zero = Add(op::kZerosLike, {values});
    const std::optional<Edge> distances = Distances();
    for (const bool is_lower : {true, false}) {
      const std::optional<int64_t> reach = NumberAt(band.inputs[is_lower ? 1 : 2]);
      // One that passes the matrix is an error.
      if (!distances || !reach || *reach > (is_lower ? rows() : columns()).number().value_or(0)) return std::nullopt;
      const int64_t limit = *reach < 0 ? INT32_MAX : *reach;
      const Edge is_inside = Add(is_lower ? op::kGreaterEqual : op::kLessEqual,
                                 {*distances, Int(is_lower ? -limit : limit)}, DType::kBool);
      Node select = NewNode(graph_, Name(), op::kSelectV2, {is_inside, values, zero}, band.types[0]);
      select.attrs.Set("T", Attr::Type(band.types[0]));
      values = rewriter_.Add(std::move(select));
    }
    return values;
  }

  std::optional<Indices> IndicesAt(Edge edge) {
    const Node* node = &graph_[edge.node];
    replaced_.insert(edge.node);
    if (node->op == op::kCumsum && IsMatrix(edge)) {
      const Node& fill = graph_[node->inputs[0].node];
      int64_t axis = NumberAt(node->inputs[1]).value_or(INT16_MAX);
      if (axis >= 0) axis -= graph_.FactOf(edge).rank();
      if (fill.op != op::kFill || NumberAt(fill.inputs[1]) != 1 || node->attrs.Bool("reverse") ||
          (axis != -1 && axis != -2)) {
        return std::nullopt;
      }
      replaced_.insert(node->inputs[0].node);
      return Indices{axis == -2, node->attrs.Bool("exclusive") ? 0 : 1};
    }
    for (int step = 0; step < kLongestWay && KeepsOrder(graph_, *node); ++step) {
      replaced_.insert(node->inputs[0].node);
      node = &graph_[node->inputs[0].node];
    }
    const bool runs_down = HasShape(edge, rows(), 1);
    if (node->op != op::kRange || NumberAt(node->inputs[2]) != 1 || !(runs_down || HasShape(edge, 1, columns()))) {
      return std::nullopt;
    }
    const std::optional<int64_t> first = NumberAt(node->inputs[0]);
    return first ? std::optional(Indices{runs_down, *first}) : std::nullopt;
  }

  // Row index against column index is as the difference of their first values against the distance.
  std::optional<Edge> OfComparison(const Node& node) {
    if (!node.op.IsAnyOf({op::kLess, op::kLessEqual, op::kGreater, op::kGreaterEqual})) return std::nullopt;
    const std::optional<Indices> a = IndicesAt(node.inputs[0]);
    const std::optional<Indices> b = IndicesAt(node.inputs[1]);
    const std::optional<Edge> distances = a && b && a->runs_down != b->runs_down ? Distances() : std::nullopt;
    if (!a || !b || !distances) return std::nullopt;
    const std::vector<Edge> operands = a->runs_down ? std::vector{Int(a->first - b->first), *distances}
                                                    : std::vector{*distances, Int(b->first - a->first)};
    return Add(OpId(node.op.name()), operands, DType::kBool);
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  Edge edge_;
  Dims dims_;
  bool may_read_feeds_;
  std::array<Edge, 2> sizes_;
  NodeSet replaced_;
};

bool MayMask(const Node& node) {
  return GivesFloat32(node) && node.op.IsAnyOf({op::kSelectV2, op::kAddV2, op::kSub, op::kMul});
}

}  // namespace

void CompactMasks(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  bool has_loops = false;
  for (NodeId id = 0; id < rewriter.size(); ++id) has_loops |= graph[id].op == op::kEnter;
  // From the last node to the first: whether each is a softmax, or leads to one by masking alone.
  std::vector<bool> gives_scores(graph.size());
  for (NodeId id = rewriter.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (node.op == op::kSoftmax && node.facts[0].rank() > 2) gives_scores[node.inputs[0].node] = true;
    const auto is_softmax = [&](Edge input) { return graph[input.node].op == op::kSoftmax; };
    if (!MayMask(node) || !(gives_scores[id] || std::ranges::any_of(node.inputs, is_softmax))) continue;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Mask(rewriter, node.inputs[i], !has_loops).ReplaceIn(id, i);
      if (gives_scores[id] && node.inputs[i].node < rewriter.size()) gives_scores[node.inputs[i].node] = true;
    }
  }
}

}  // namespace tfmini

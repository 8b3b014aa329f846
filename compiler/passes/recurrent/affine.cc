#include "compiler/passes/recurrent/affine.h"

#include <algorithm>
#include <numeric>

#include "compiler/passes/recurrent/edges.h"
#include "core/mapped.h"
#include "registry/ops/ids.h"

namespace tfmini::recurrent {
namespace {

bool AddTo(Affine& sum, const Affine& addend) {
  if (sum.width() != addend.width() || (sum.gate && addend.gate) || (sum.peeped && addend.peeped)) return false;
  sum.products.insert(sum.products.end(), addend.products.begin(), addend.products.end());
  std::ranges::transform(sum.bias, addend.bias, sum.bias.begin(), std::plus());
  if (addend.gate) std::tie(sum.gate, sum.gated) = std::tie(addend.gate, addend.gated);
  if (addend.peeped) std::tie(sum.peeped, sum.peephole) = std::tie(addend.peeped, addend.peephole);
  return true;
}

class Reader {
 public:
  Reader(const Graph& graph, bool seeks_sigmoid) : graph_(graph), seeks_sigmoid_(seeks_sigmoid) {}

  std::optional<Affine> Read(Edge edge) {
    edge = Source(graph_, edge);
    const Node& node = graph_[edge.node];
    if (--nodes_left_ < 0 || graph_.TypeOf(edge) != DType::kFloat32) return {};
    if (node.op == op::kSplit) return Piece(node, edge.port);
    if (node.op == op::kSplitV) return SizedPiece(node, edge.port);
    if (node.op == op::kStridedSlice) return Slice(node);
    if (std::exchange(seeks_sigmoid_, false)) return node.op == op::kSigmoid ? Read(node.inputs[0]) : std::nullopt;
    if (node.op == op::kMatMul) return Product(node);
    if (node.op == op::kBiasAdd && node.attrs.String("data_format") == "NHWC")
      return Sum(node.inputs[0], node.inputs[1]);
    if (node.op == op::kAddV2) return EitherWay(&Reader::Sum, node);
    if (node.op == op::kMul) return EitherWay(&Reader::Times, node);
    return {};
  }

 private:
  std::optional<Affine> EitherWay(std::optional<Affine> (Reader::*read)(Edge, Edge), const Node& node) {
    std::optional<Affine> found = (this->*read)(node.inputs[0], node.inputs[1]);
    return found ? found : (this->*read)(node.inputs[1], node.inputs[0]);
  }

  std::optional<Affine> Product(const Node& node) const {
    if (node.attrs.Bool("transpose_a")) return {};
    std::vector<Edge> sources = {node.inputs[0]};
    const Node* concat = Producer(graph_, sources[0], op::kConcatV2);
    if (concat != nullptr && IsLastAxis(graph_, concat->inputs.back(), 2)) {
      sources.assign(concat->inputs.begin(), concat->inputs.end() - 1);
    }
    return Affine::OfProduct(graph_, std::move(sources), node.inputs[1], node.attrs.Bool("transpose_b"));
  }

  std::optional<Affine> Sum(Edge a, Edge b) {
    std::optional<Affine> sum = Read(a);
    if (!sum || sum->AddBias(graph_, b)) return sum;
    const std::optional<Affine> addend = Read(b);
    return addend && AddTo(*sum, *addend) ? sum : std::nullopt;
  }

  std::optional<Affine> Times(Edge a, Edge b) {
    if (graph_.ConstantAt(a) != nullptr) return {};
    std::optional<Affine> inner = Read(a);
    if (const std::optional<double> factor = RealAt(graph_, b)) {
      if (inner) inner->Scale(static_cast<float>(*factor));
      return inner;
    }
    if (const std::optional<std::vector<float>> row = RowAt(graph_, b)) {
      return Affine{.bias = std::vector<float>(row->size()), .peeped = Source(graph_, a), .peephole = *row};
    }
    if (!inner) return {};
    return Affine{.bias = std::vector<float>(inner->width()),
                  .gate = Source(graph_, b),
                  .gated = std::make_shared<Affine>(*inner)};
  }

  std::optional<Affine> Piece(const Node& split, int64_t port) {
    const std::optional<Affine> whole = Read(split.inputs[1]);
    const int64_t count = std::ssize(split.types);
    if (!whole || !IsLastAxis(graph_, split.inputs[0], 2) || whole->width() % count != 0) return {};
    return whole->Columns(whole->width() / count * port, whole->width() / count);
  }

  std::optional<Affine> SizedPiece(const Node& split, int64_t port) {
    const std::optional<Affine> whole = Read(split.inputs[0]);
    std::optional<std::vector<int64_t>> sizes = IntsAt(graph_, split.inputs[1]);
    if (!whole || !sizes || sizes->size() != split.types.size() || !IsLastAxis(graph_, split.inputs[2], 2)) return {};
    const auto is_outside = [&](int64_t size) { return size < -1 || size > whole->width(); };
    if (std::ranges::any_of(*sizes, is_outside)) return {};
    const auto sum = [&](int64_t count) { return std::accumulate(sizes->begin(), sizes->begin() + count, int64_t{0}); };
    const int64_t count = std::ssize(*sizes);
    if (const auto open = std::ranges::find(*sizes, -1); open != sizes->end()) *open += whole->width() - sum(count);
    if (sum(count) != whole->width() || std::ranges::min(*sizes) < 0) return {};
    return whole->Columns(sum(port), (*sizes)[port]);
  }

  // x[:, begin:end]
  std::optional<Affine> Slice(const Node& slice) {
    const std::optional<Affine> whole = Read(slice.inputs[0]);
    const std::optional<std::vector<int64_t>> begin = IntsAt(graph_, slice.inputs[1]);
    const std::optional<std::vector<int64_t>> end = IntsAt(graph_, slice.inputs[2]);
    if (!whole || !begin || !end || begin->size() != 2 || end->size() != 2) return {};
    const int64_t open_begin = slice.attrs.Int("begin_mask");
    const int64_t open_end = slice.attrs.Int("end_mask");
    const auto is_set = [&slice](const char* mask) { return slice.attrs.Int(mask) != 0; };
    if ((open_begin & open_end & 1) == 0 || !HoldsInts(graph_, slice.inputs[3], {1, 1}) || is_set("ellipsis_mask") ||
        is_set("new_axis_mask") || is_set("shrink_axis_mask")) {
      return {};
    }
    const int64_t first = (open_begin & 2) != 0 ? 0 : (*begin)[1];
    const int64_t last = (open_end & 2) != 0 ? whole->width() : (*end)[1];
    return first >= 0 && last > first ? whole->Columns(first, last - first) : std::nullopt;
  }

  const Graph& graph_;
  bool seeks_sigmoid_;
  int nodes_left_ = 256;  // Bounds the depth and the time, whatever the graph.
};

}  // namespace

std::optional<Affine> Affine::OfProduct(const Graph& graph, std::vector<Edge> sources, Edge weights, bool transposed) {
  const Tensor* matrix = graph.ConstantAt(weights);
  if (matrix == nullptr || matrix->dtype() != DType::kFloat32 || matrix->rank() != 2 || matrix->size() == 0) return {};
  for (Edge& source : sources) source = Source(graph, source);
  const int64_t stride = matrix->dim(1);
  const WeightBlock block = {*matrix, 0, transposed ? 1 : stride, transposed ? stride : 1};
  return Affine{.products = {{std::move(sources), block, matrix->dim(transposed ? 1 : 0)}},
                .bias = std::vector<float>(matrix->dim(transposed ? 0 : 1))};
}

std::optional<Affine> Affine::Columns(int64_t first, int64_t count) const {
  if (gate || peeped || count < 1 || count > width() - first) return {};
  Affine part = {products, {bias.begin() + first, bias.begin() + first + count}};
  for (Product& product : part.products) product.weights.offset += first * product.weights.column_stride;
  return part;
}

bool Affine::AddBias(const Graph& graph, Edge edge) {
  if (const std::optional<double> scalar = RealAt(graph, edge)) {
    Shift(static_cast<float>(*scalar));
    return true;
  }
  const std::optional<std::vector<float>> row = RowAt(graph, edge);
  return row && AddTo(*this, {.bias = *row});
}

void Affine::Shift(float addend) {
  for (float& value : bias) value += addend;
}

void Affine::Scale(float factor) {
  for (Product& product : products) product.weights.scale *= factor;
  for (float& value : bias) value *= factor;
  for (float& value : peephole) value *= factor;
  if (!gated) return;
  const auto scaled = std::make_shared<Affine>(*gated);
  scaled->Scale(factor);
  gated = scaled;
}

std::optional<Affine> ReadAffine(const Graph& graph, Edge edge) { return Reader(graph, false).Read(edge); }
std::optional<Affine> ReadInsideSigmoid(const Graph& graph, Edge edge) { return Reader(graph, true).Read(edge); }

std::optional<std::vector<float>> RowAt(const Graph& graph, Edge edge) {
  const Tensor* row = graph.ConstantAt(edge);
  if (row == nullptr || row->dtype() != DType::kFloat32 || row->size() == 0) return {};
  if (row->shape() != Shape{row->size()} && row->shape() != Shape{1, row->size()}) return {};
  return Aligned(*row).ToVector<float>();
}

}  // namespace tfmini::recurrent

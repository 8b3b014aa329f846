#include "compiler/passes/matching.h"

#include <algorithm>
#include <cmath>

#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {

std::optional<float> ScalarAt(const Graph& graph, Edge edge) {
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || value->dtype() != DType::kFloat32 || value->rank() != 0) return std::nullopt;
  return *value->data<float>();
}

std::optional<Shape> IntsAt(const Graph& graph, Edge edge) {
  constexpr int64_t kLongest = 16;
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || !IsInteger(value->dtype()) || value->rank() > 1 || value->size() > kLongest) return {};
  return Shape(IntsFromTensor(*value));
}

bool HasDims(const Graph& graph, Edge edge, const Dims& dims) {
  return graph.FactOf(edge).shape == dims && std::ranges::all_of(dims, &Dim::is_known);
}

int UnitAxisOf(const Graph& graph, const Node& node) {
  const bool adds = node.op == op::kExpandDims;
  if (!adds && node.op != op::kSqueeze) return -1;
  const MaybeDims& input = graph.FactOf(node.inputs[0]).shape;
  const std::vector<int64_t> dropped = adds ? std::vector<int64_t>() : node.attrs.Ints("squeeze_dims");
  const Shape axes = adds                  ? IntsAt(graph, node.inputs[1]).value_or(Shape())
                     : dropped.size() == 1 ? Shape(dropped)
                                           : Shape();
  if (!input || axes.rank() != 1) return -1;
  const int64_t rank = std::ssize(*input) + (adds ? 1 : 0);
  const int64_t axis = axes[0] < 0 ? axes[0] + rank : axes[0];
  return axis >= 0 && axis < rank && (adds || (*input)[axis] == 1) ? static_cast<int>(axis) : -1;
}

std::vector<double> PerChannel(const Graph& graph, Edge edge, int64_t channels, int rank) {
  const Tensor* value = graph.ConstantAt(edge);
  if (value == nullptr || value->dtype() != DType::kFloat32 || value->rank() > rank) return {};
  const float* data = value->data<float>();
  if (value->size() == 1) return std::vector<double>(channels, *data);
  if (value->size() != channels || value->dim(value->rank() - 1) != channels) return {};
  return {data, data + channels};
}

std::optional<ChannelTerms> TermsOfBatchNorm(const Graph& graph, const Node& node, int64_t channels, int rank) {
  if (node.op != op::kFusedBatchNormV3 || node.attrs.Bool("is_training") || rank < 4 ||
      node.attrs.String("data_format") != (rank == 5 ? "NDHWC" : "NHWC")) {
    return std::nullopt;
  }
  std::vector<double> vectors[4];  // The scale, the offset, the mean and the variance.
  for (int i = 0; i < 4; ++i) {
    vectors[i] = PerChannel(graph, node.inputs[i + 1], channels, 1);
    if (vectors[i].empty() || !HasDims(graph, node.inputs[i + 1], {channels})) return std::nullopt;
  }
  const double epsilon = node.attrs.Float("epsilon");
  for (int64_t c = 0; c < channels; ++c) vectors[0][c] /= std::sqrt(vectors[3][c] + epsilon);
  return ChannelTerms{std::move(vectors[2]), std::move(vectors[0]), std::move(vectors[1])};
}

Node NewNode(const Graph& graph, std::string name, OpId op, std::vector<Edge> inputs, DType type) {
  const DType first = graph.TypeOf(inputs[0]);
  return {.name = std::move(name),
          .op = OpOf(op),
          .inputs = std::move(inputs),
          .attrs = {{"T", Attr::Type(first)}},
          .types = {type == DType::kInvalid ? first : type}};
}

}  // namespace tfmini

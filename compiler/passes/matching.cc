#include "compiler/passes/matching.h"

#include <algorithm>

#include "compiler/passes/passes.h"
#include "core/tensors.h"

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

}  // namespace tfmini

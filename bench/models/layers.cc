#include "bench/models/layers.h"

#include <cmath>

namespace tfmini::bench {

std::string Layers::Op(const std::string& op, std::vector<std::string> inputs, AttrMap attrs) {
  return graph_.Add(op + "_" + std::to_string(graph_.def.nodes.size()), op, std::move(inputs), std::move(attrs));
}

Tensor Layers::Weights(const Shape& shape, double variance) {
  const auto bound = static_cast<float>(std::sqrt(3 * variance));
  return Random(shape, -bound, bound);
}

std::string Layers::Item(const std::string& x, int32_t index) {
  return Op("StridedSlice", {x, Vector({index}), Vector({index + 1}), Vector({1})},
            {{"shrink_axis_mask", Attr::Int(1)}});
}

std::string Layers::Transpose(const std::string& x, const std::vector<int32_t>& order) {
  return Op("Transpose", {x, Vector(order)});
}

std::string Layers::Concat(std::vector<std::string> parts, int32_t axis) {
  parts.push_back(Int(axis));
  return Op("ConcatV2", std::move(parts));
}

std::string Layers::Dense(const std::string& x, int64_t from, int64_t to, double gain) {
  const std::string weights = Const(Weights({from, to}, gain / static_cast<double>(from)));
  return Op("BiasAdd", {Op("MatMul", {x, weights}), Uniform({to}, -0.1F, 0.1F)});
}

}  // namespace tfmini::bench

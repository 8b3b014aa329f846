#include "bench/models/layers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tfmini::bench {

std::string Layers::Op(const std::string& op, std::vector<std::string> inputs, AttrMap attrs) {
  return graph_.Add(op + "_" + std::to_string(graph_.def.nodes.size()), op, std::move(inputs), std::move(attrs));
}

Tensor Layers::Weights(const Shape& shape, double variance) {
  const auto bound = static_cast<float>(std::sqrt(3 * variance));
  return Random(shape, -bound, bound);
}

Tensor Layers::Ids(const Shape& shape, int64_t limit) {
  Tensor ids(DType::kInt32, shape);
  std::generate_n(ids.data<int32_t>(), ids.size(), [&] { return static_cast<int32_t>(random_() % limit); });
  return ids;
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

std::string Layers::Pointwise(const std::string& x, int64_t from, int64_t to, double gain) {
  const std::string weights = Const(Weights({from, to}, gain / static_cast<double>(from)));
  return Op("BiasAdd", {Op("BatchMatMulV2", {x, weights}), Uniform({to}, -0.1F, 0.1F)});
}

std::string Layers::Normalize(const std::string& x, const std::vector<int32_t>& axes, int64_t channels, float epsilon) {
  const auto average = [&](const std::string& values) {
    return Op("Mean", {values, Vector(axes)}, {{"keep_dims", Attr::Bool(true)}});
  };
  const std::string mean = average(x);
  const std::string variance = average(Op("SquaredDifference", {x, Op("StopGradient", {mean})}));
  const std::string inverse = Op("Rsqrt", {Op("Add", {variance, Float(epsilon)})});
  const std::string scale = Op("Mul", {inverse, Uniform({channels}, 0.8F, 1.2F)});
  const std::string shift = Op("Sub", {Uniform({channels}, -0.1F, 0.1F), Op("Mul", {mean, scale})});
  return Op("Add", {Op("Mul", {x, scale}), shift});
}

std::string Layers::Gelu(const std::string& x) {
  const std::string curve = Op("Erf", {Op("RealDiv", {x, Float(std::numbers::sqrt2_v<float>)})});
  return Op("Mul", {Op("Mul", {Float(0.5F), x}), Op("AddV2", {Float(1), curve})});
}

}  // namespace tfmini::bench

#include "bench/models/graph_writer.h"

#include <algorithm>

#include "importers/import.h"

namespace tfmini::bench {

std::string GraphWriter::Add(const std::string& name, const std::string& op, std::vector<std::string> inputs,
                             AttrMap attrs) {
  def.nodes.push_back({name, op, std::move(inputs), std::move(attrs)});
  return name;
}

std::string GraphWriter::Input(const std::string& name, DType dtype, const PartialShape& shape) {
  return Add(name, "Placeholder", {}, {{"dtype", Attr::Type(dtype)}, {"shape", Attr::OfShape(shape)}});
}

std::string GraphWriter::Const(const Tensor& value, const std::string& name, std::vector<std::string> control_inputs) {
  return Add(name.empty() ? "const_" + std::to_string(def.nodes.size()) : name, "Const", std::move(control_inputs),
             {{"dtype", Attr::Type(value.dtype())}, {"value", Attr::OfTensor(StoredTensor::Of(value))}});
}

Model GraphWriter::Load(const LoadOptions& options) const {
  const std::string bytes = ExportGraphDef(def);
  return Model::FromBytes(bytes.data(), bytes.size(), options);
}

Tensor Floats(const std::vector<float>& values) { return Tensor::From<float>({std::ssize(values)}, values); }

Tensor Ints(const std::vector<int32_t>& values) { return Tensor::From<int32_t>({std::ssize(values)}, values); }

Tensor RandomFloats(const Shape& shape, std::mt19937& random, float low, float high) {
  Tensor tensor(DType::kFloat32, shape);
  const float step = (high - low) * 0x1p-24F;
  std::generate_n(tensor.data<float>(), tensor.size(), [&] { return static_cast<float>(random() >> 8) * step + low; });
  return tensor;
}

}  // namespace tfmini::bench

#include "tests/support/graph_builder.h"

#include <algorithm>

#include "importers/import.h"
#include "runtime/kernels.h"

namespace tfmini::test {

const StepInfo& Ran::StepOf(const std::string& node) const {
  for (const StepInfo& step : steps) {
    if (std::ranges::count(step.nodes, node) != 0) return step;
  }
  throw std::out_of_range("no step computes " + node);
}

std::string GraphBuilder::Add(const std::string& name, const std::string& op, std::vector<std::string> inputs,
                              AttrMap attrs) {
  def.nodes.push_back({name, op, std::move(inputs), std::move(attrs)});
  return name;
}

std::string GraphBuilder::Input(const std::string& name, DType dtype, const PartialShape& shape) {
  return Add(name, "Placeholder", {}, {{"dtype", Attr::Type(dtype)}, {"shape", Attr::OfShape(shape)}});
}

std::string GraphBuilder::Const(const Tensor& value, const std::string& name, std::vector<std::string> control_inputs) {
  return Add(name.empty() ? "const_" + std::to_string(def.nodes.size()) : name, "Const", std::move(control_inputs),
             {{"dtype", Attr::Type(value.dtype())}, {"value", Attr::OfTensor(StoredTensor::Of(value))}});
}

Model GraphBuilder::Load(const LoadOptions& options) const {
  const std::string bytes = ExportGraphDef(def);
  return Model::FromBytes(bytes.data(), bytes.size(), options);
}

Ran GraphBuilder::Run(const NamedTensors& feeds, const std::vector<std::string>& fetches,
                      const SessionOptions& options) const {
  return RunModel(Load(), feeds, fetches, options);
}

Ran RunModel(const Model& model, const NamedTensors& feeds, const std::vector<std::string>& fetches,
             const SessionOptions& options) {
  std::vector<std::string> names;
  std::vector<Tensor> values;
  for (const auto& [name, value] : feeds) {
    names.push_back(name);
    values.push_back(value);
  }
  Session session(model, options);
  Call call = session.Prepare(names, fetches);
  return {call.Run(values), call.Explain(), session.TakeMessages()};
}

Tensor Floats(const std::vector<float>& values) { return Tensor::From<float>({std::ssize(values)}, values); }

Tensor Ints(const std::vector<int32_t>& values) { return Tensor::From<int32_t>({std::ssize(values)}, values); }

Tensor RandomFloats(const Shape& shape, std::mt19937& random) {
  Tensor tensor(DType::kFloat32, shape);
  std::generate_n(tensor.data<float>(), tensor.size(),
                  [&] { return static_cast<float>(random() >> 8) * 0x1p-23F - 1; });
  return tensor;
}

std::string ErrorOf(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

bool HasMkl() { return BuiltInKernels().Find("Conv2D").front().traits.backend == Backend::kMkl; }

}  // namespace tfmini::test

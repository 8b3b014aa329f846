// Small graphs for tests:
//
//   GraphBuilder graph;
//   graph.Add("y", "AddV2", {graph.Input("x", DType::kFloat32), graph.Const(Floats({1, 2}))});
//   const Ran ran = graph.Run({{"x", Floats({3, 4})}}, {"y"});
//   EXPECT_THAT(ran.outputs[0].ToVector<float>(), ElementsAre(4, 6));
#pragma once

#include <random>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "registry/graph_def.h"
#include "tfmini/tfmini.h"

namespace tfmini::test {

struct Ran {
  // The step that computes a node. Throws if there is none.
  const StepInfo& StepOf(const std::string& node) const;

  std::vector<Tensor> outputs;
  std::vector<StepInfo> steps;
  std::vector<Message> messages;
};

// Each function that adds a node returns its name. Attrs that follow from the inputs, or have defaults, may be left
// out.
class GraphBuilder {
 public:
  GraphBuilder() { def.producer = 38; }

  std::string Add(const std::string& name, const std::string& op, std::vector<std::string> inputs = {},
                  AttrMap attrs = {});
  std::string Input(const std::string& name, DType dtype, const PartialShape& shape = std::nullopt);
  std::string Const(const Tensor& value, const std::string& name = "", std::vector<std::string> control_inputs = {});

  // Goes through the bytes of a GraphDef.
  Model Load(const LoadOptions& options = {}) const;
  Ran Run(const NamedTensors& feeds, const std::vector<std::string>& fetches, const SessionOptions& options = {}) const;

  GraphDef def;
};

Ran RunModel(const Model& model, const NamedTensors& feeds, const std::vector<std::string>& fetches,
             const SessionOptions& options = {});

// Vectors.
Tensor Floats(const std::vector<float>& values);
Tensor Ints(const std::vector<int32_t>& values);
// Uniform in [-1, 1).
Tensor RandomFloats(const Shape& shape, std::mt19937& random);

// The message of the Error that `action` throws, or "no error".
std::string ErrorOf(FunctionRef<void()> action);

// Whether this build has oneDNN.
bool HasMkl();

}  // namespace tfmini::test

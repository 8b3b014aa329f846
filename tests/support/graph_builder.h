// Small graphs for tests:
//
//   GraphBuilder graph;
//   graph.Add("y", "AddV2", {graph.Input("x", DType::kFloat32), graph.Const(Floats({1, 2}))});
//   const Ran ran = graph.Run({{"x", Floats({3, 4})}}, {"y"});
//   EXPECT_THAT(ran.outputs[0].ToVector<float>(), ElementsAre(4, 6));
#pragma once

#include <string>
#include <vector>

#include "bench/models/graph_writer.h"
#include "core/function_ref.h"
#include "tfmini/tfmini.h"

namespace tfmini::test {

struct Ran {
  // The step that computes a node. Throws if there is none.
  const StepInfo& StepOf(const std::string& node) const;

  std::vector<Tensor> outputs;
  std::vector<StepInfo> steps;
  std::vector<Message> messages;
};

class GraphBuilder : public bench::GraphWriter {
 public:
  Ran Run(const NamedTensors& feeds, const std::vector<std::string>& fetches, const SessionOptions& options = {}) const;
};

Ran RunModel(const Model& model, const NamedTensors& feeds, const std::vector<std::string>& fetches,
             const SessionOptions& options = {});

using bench::Floats;
using bench::Ints;
using bench::RandomFloats;

// The message of the Error that `action` throws, or "no error".
std::string ErrorOf(FunctionRef<void()> action);

// Whether this build has oneDNN.
bool HasMkl();

}  // namespace tfmini::test

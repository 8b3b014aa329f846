// Writes graphs without TensorFlow, for tests and benchmarks.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "registry/opdefs/graph_def.h"
#include "tfmini/model.h"

namespace tfmini::bench {

// Each function that adds a node returns its name. Attrs that follow from the inputs, or have defaults, may be left
// out.
class GraphWriter {
 public:
  GraphWriter() { def.producer = 38; }

  std::string Add(const std::string& name, const std::string& op, std::vector<std::string> inputs = {},
                  AttrMap attrs = {});
  std::string Input(const std::string& name, DType dtype, const PartialShape& shape = std::nullopt);
  std::string Const(const Tensor& value, const std::string& name = "", std::vector<std::string> control_inputs = {});

  // Goes through the bytes of a GraphDef.
  Model Load(const LoadOptions& options = {}) const;

  GraphDef def;
};

// Vectors.
Tensor Floats(const std::vector<float>& values);
Tensor Ints(const std::vector<int32_t>& values);
// Uniform from `low` to `high`, and the same with every standard library.
Tensor RandomFloats(const Shape& shape, std::mt19937& random, float low = -1, float high = 1);

}  // namespace tfmini::bench

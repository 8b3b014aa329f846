// Small float32 graphs, each run against itself with no optimisation.
#pragma once

#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {

// Such as "Reshape _LayerNorm". A step that ran its body is marked with a star.
inline std::string OpsOf(const std::vector<StepInfo>& steps) {
  std::string text;
  for (const StepInfo& step : steps) text += (text.empty() ? "" : " ") + step.op + (step.kernel == "body" ? "*" : "");
  return text;
}

class Patterns : public testing::Test {
 protected:
  std::string Feed(const Shape& shape, const PartialShape& declared = std::nullopt) {
    return Feed(RandomFloats(shape, random_), declared);
  }

  std::string Feed(const Tensor& value, const PartialShape& declared = std::nullopt) {
    feeds_.emplace_back("x" + std::to_string(feeds_.size()), value);
    return graph_.Input(feeds_.back().first, value.dtype(), declared);
  }

  std::string Op(const std::string& op, const Names& inputs, const AttrMap& attrs = {}) {
    return graph_.Add(op + std::to_string(graph_.def.nodes.size()), op, inputs, attrs);
  }

  std::string Number(float value) { return graph_.Const(Tensor::Scalar(value)); }
  std::string List(const std::vector<int32_t>& values) { return graph_.Const(Ints(values)); }
  std::string Weights(const Shape& shape) { return graph_.Const(RandomFloats(shape, random_)); }

  std::string HardSwish(const std::string& x, float shift = 3) {
    return Op("Mul", {Op("Relu6", {Op("AddV2", {Number(shift), x})}), Op("RealDiv", {x, Number(6)})});
  }

  std::string LayerNorm(const std::string& x, const std::vector<int32_t>& axes, const Shape& gain) {
    const AttrMap keep = {{"keep_dims", Attr::Bool(true)}};
    mean_ = Op("Mean", {x, List(axes)}, keep);
    const std::string variance = Op("Mean", {Op("SquaredDifference", {x, mean_}), List(axes)}, keep);
    const std::string normal =
        Op("Mul", {Op("Sub", {x, mean_}), Op("Rsqrt", {Op("AddV2", {variance, Number(1e-12F)})})});
    return Op("Mul", {normal, Weights(gain)});
  }

  std::string Attention(const std::string& q, const std::string& k, const std::string& v, const std::string& mask) {
    const std::string scores = Op("BatchMatMulV2", {q, k}, {{"adj_y", Attr::Bool(true)}});
    weights_ = Op("Softmax", {Op("AddV2", {mask, Op("Mul", {scores, Number(0.25)})})});
    return Op("BatchMatMulV2", {weights_, v});
  }

  std::string Steps(const Names& fetches, const Names& disable = {"chains"}) {
    const Ran on = graph_.Run(feeds_, fetches, {.device = "cpu", .threads = 2, .disable = disable});
    const Ran alone = graph_.Run(feeds_, fetches, {.device = "cpu", .threads = 1, .disable = disable});
    const Ran plain = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = {"all"}});
    for (size_t i = 0; i < fetches.size(); ++i) {
      EXPECT_EQ(Mismatch(on.outputs[i], plain.outputs[i], 2e-5), "") << fetches[i];
      EXPECT_EQ(Mismatch(on.outputs[i], alone.outputs[i], 0), "") << fetches[i];
    }
    return OpsOf(on.steps);
  }

  std::mt19937 random_{7};
  GraphBuilder graph_;
  NamedTensors feeds_;
  std::string mean_;     // Of the last layer norm.
  std::string weights_;  // Of the last attention.
};

}  // namespace tfmini::test

// Compares the tuned kernels with the plain ones, on each instruction set that this processor has.
#pragma once

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "core/shapes.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {

class Tuned : public ::testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    if (tuned::VectorWidth() < 4) GTEST_SKIP() << "no tuned kernels for this processor";
    // Registered before the choice of instructions is narrowed.
    static_cast<void>(HasMkl());
    hwy::SetSupportedTargetsForTest(GetParam());
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  int64_t Between(int64_t low, int64_t high) { return std::uniform_int_distribution<int64_t>(low, high)(random_); }
  int64_t Pick(std::vector<int64_t> choices) { return choices[Between(0, std::ssize(choices) - 1)]; }
  Tensor Values(const Shape& shape) {
    const Tensor values = RandomFloats(shape, random_);
    return are_values_short_ ? values.As(DType::kBFloat16).As(DType::kFloat32) : values;
  }

  std::string Convolve(const std::string& op, const std::string& x, const Shape& filter, int64_t stride,
                       int64_t dilation, bool same) {
    return graph_.Add(Name(), op, {x, graph_.Const(Values(filter))},
                      {{"strides", Attr::Ints({1, stride, stride, 1})},
                       {"dilations", Attr::Ints({1, dilation, dilation, 1})},
                       {"padding", Attr::String(same ? "SAME" : "VALID")}});
  }

  // Any of a scale, a bias, the residual and an activation.
  std::string Finished(std::string y, int64_t channels, const std::string& residual = "") {
    if (Between(0, 1) == 0) y = graph_.Add(Name(), "Mul", {y, graph_.Const(Values({channels}))});
    if (Between(0, 2) > 0) y = graph_.Add(Name(), "BiasAdd", {y, graph_.Const(Values({channels}))});
    if (!residual.empty()) y = graph_.Add(Name(), "AddV2", {y, graph_.Add(Name(), "Neg", {residual})});
    const char* const activations[] = {"Identity", "Identity", "Relu", "Relu", "LeakyRelu", "Elu"};
    return graph_.Add(Name(), activations[Between(0, 5)], {y});
  }

  std::string Input(const Shape& shape) {
    feeds_.emplace_back(graph_.Input(Name(), DType::kFloat32), Values(shape));
    return feeds_.back().first;
  }

  // Returns the step that computes `node`, and starts a new graph.
  StepInfo Compare(const std::string& node, const std::string& fetch, Precision precision = Precision::kFp32) {
    const Tensor want = graph_.Run(feeds_, {fetch}, {.device = "cpu", .threads = 1, .disable = {"all"}}).outputs[0];
    const Ran ran = graph_.Run(feeds_, {fetch},
                               {.device = "cpu", .threads = static_cast<int>(Between(1, 3)), .precision = precision});
    EXPECT_EQ(ran.outputs[0].shape(), want.shape());
    const auto* expected = want.data<float>();
    const auto* got = ran.outputs[0].data<float>();
    const int64_t size = std::min(want.size(), ran.outputs[0].size());
    float largest = 1;
    for (int64_t i = 0; i < size; ++i)
      largest = std::isfinite(expected[i]) ? std::max(largest, std::abs(expected[i])) : largest;
    int64_t wrong = 0;
    for (int64_t i = 0; i < size; ++i) {
      const bool same = got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]));
      wrong += same || std::abs(got[i] - expected[i]) <= 2e-5F * largest ? 0 : 1;
    }
    StepInfo step = ran.StepOf(node);
    EXPECT_EQ(wrong, 0) << step.kernel << " from " << feeds_[0].second.shape().ToString() << " to "
                        << want.shape().ToString();
    graph_ = {};
    feeds_.clear();
    return step;
  }

  std::string Name() { return "n" + std::to_string(names_++); }

  std::mt19937 random_{7};
  GraphBuilder graph_;
  NamedTensors feeds_;
  int names_ = 0;
  bool are_values_short_ = false;  // So that rounding them to bfloat16 changes nothing.
};

}  // namespace tfmini::test

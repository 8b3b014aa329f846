// The tuned and fused kernels give the NaNs and infinities of the plain ones.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"
#include "tests/support/recurrent_loops.h"

namespace tfmini::test {
namespace {

class NonFinite : public ::testing::TestWithParam<float> {
 protected:
  // The value under test is in the first element, the last and one between.
  Tensor Spoilt(const Shape& shape) {
    Tensor values = RandomFloats(shape, random_);
    for (const int64_t at : {int64_t{0}, values.size() / 2 + 3, values.size() - 1})
      values.data<float>()[at] = GetParam();
    return values;
  }

  std::string Op(const std::string& op, const std::vector<std::string>& inputs, const AttrMap& attrs = {}) {
    return graph_.Add(op + std::to_string(graph_.def.nodes.size()), op, inputs, attrs);
  }
  std::string Number(float value) { return graph_.Const(Tensor::Scalar(value)); }
  std::string Weights(const Shape& shape) { return graph_.Const(RandomFloats(shape, random_, -0.2F, 0.2F)); }
  std::string Convolve(const std::string& op, const std::string& x, const Shape& filter) {
    return Op(op, {x, Weights(filter)}, {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  }

  // Each activation that a kernel applies itself, in the form that a file has it.
  std::string Activate(int kind, const std::string& x) {
    const char* const ops[] = {"Relu", "Relu6", "Elu", "Sigmoid", "Tanh"};
    if (kind < 5) return Op(ops[kind], {x});
    if (kind < 7) return Op("LeakyRelu", {x}, {{"alpha", Attr::Float(kind == 5 ? 0.2F : 0)}});
    if (kind == 7) return Op("Mul", {x, Op("Sigmoid", {x})});
    if (kind == 8) return Op("Mul", {x, Op("RealDiv", {Op("Relu6", {Op("AddV2", {x, Number(3)})}), Number(6)})});
    const auto times = [this](const std::string& y, float factor) { return Op("Mul", {y, Number(factor)}); };
    const std::string curve =
        kind == 9 ? Op("Erf", {times(x, 0.70710678F)})
                  : Op("Tanh", {times(Op("AddV2", {x, times(Op("Pow", {x, Number(3)}), 0.044715F)}), 0.79788456F)});
    return Op("Mul", {times(x, 0.5F), Op("AddV2", {curve, Number(1)})});
  }
  static constexpr int kActivations = 11;

  void ExpectOneStepLikePlain(const std::string& y, const Shape& input) {
    const NamedTensors feeds = {{"x", Spoilt(input)}};
    const Ran fast = graph_.Run(feeds, {y}, {.device = "cpu", .disable = {"mkl"}});
    const Ran plain = graph_.Run(feeds, {y}, {.device = "cpu", .disable = {"all"}});
    ASSERT_EQ(fast.steps.size(), 1) << y;
    EXPECT_NE(fast.steps[0].kernel, "parts");
    EXPECT_EQ(Mismatch(fast.outputs[0], plain.outputs[0], 1e-4), "") << y << " in " << fast.steps[0].kernel;
  }

  std::mt19937 random_{5};
  GraphBuilder graph_;
  std::string x_ = graph_.Input("x", DType::kFloat32);
};

TEST_P(NonFinite, ThroughProductsAndTheirActivations) {
  for (int kind = 0; kind < kActivations; ++kind) {
    ExpectOneStepLikePlain(Activate(kind, Op("MatMul", {x_, Weights({300, 21})})), {9, 300});
    ExpectOneStepLikePlain(Activate(kind, Convolve("Conv2D", x_, {2, 2, 5, 21})), {1, 6, 7, 5});
    ExpectOneStepLikePlain(Activate(kind, Convolve("Conv2D", x_, {3, 3, 32, 35})), {1, 26, 26, 32});
    ExpectOneStepLikePlain(Activate(kind, Convolve("DepthwiseConv2dNative", x_, {3, 3, 19, 1})), {1, 6, 7, 19});
    const std::string wide = Activate(kind, Convolve("Conv2D", x_, {1, 1, 5, 19}));
    const std::string filtered = Activate(kind, Convolve("DepthwiseConv2dNative", wide, {3, 3, 19, 1}));
    ExpectOneStepLikePlain(Convolve("Conv2D", filtered, {1, 1, 19, 7}), {1, 9, 9, 5});
  }
}

TEST_P(NonFinite, ThroughPools) {
  for (const char* op : {"MaxPool", "AvgPool"}) {
    for (const int64_t size : {1, 3}) {
      const AttrMap attrs = {{"ksize", Attr::Ints({1, size, size, 1})},
                             {"strides", Attr::Ints({1, 2, 2, 1})},
                             {"padding", Attr::String("SAME")}};
      ExpectOneStepLikePlain(Op(op, {x_}, attrs), {1, 7, 7, 19});
    }
  }
}

TEST_P(NonFinite, ThroughChains) {
  for (int kind = 0; kind < kActivations; ++kind) ExpectOneStepLikePlain(Activate(kind, Op("Neg", {x_})), {37});
  for (const char* op : {"Abs", "Erf", "Erfc", "Exp", "Floor", "Log", "Log1p", "Reciprocal", "Rsqrt", "Selu",
                         "Softplus", "Sqrt", "Square"}) {
    ExpectOneStepLikePlain(Op(op, {Op("Neg", {x_})}), {37});
  }
  for (const char* op : {"AddV2", "Sub", "Mul", "RealDiv", "Minimum", "Maximum", "SquaredDifference"}) {
    for (const std::string& other : {Number(0), Weights({37}), x_}) {
      ExpectOneStepLikePlain(Op(op, {Op("Neg", {x_}), other}), {37});
      ExpectOneStepLikePlain(Op(op, {other, Op("Neg", {x_})}), {37});
    }
  }
}

TEST_P(NonFinite, ThroughLayerNorms) {
  const auto mean = [this](const std::string& y) {
    return Op("Mean", {y, graph_.Const(Ints({-1}))}, {{"keep_dims", Attr::Bool(true)}});
  };
  for (const std::string& y : {x_, Op("Sub", {x_, mean(x_)})}) {
    const std::string factor = Op("Rsqrt", {Op("AddV2", {mean(Op("Square", {y})), Number(1e-5F)})});
    ExpectOneStepLikePlain(Op("Mul", {Op("Mul", {y, factor}), Weights({37})}), {5, 37});
  }
}

TEST_P(NonFinite, ThroughRecurrentLayers) {
  for (const CellLoop& loop : CellLoops(3, 21)) {
    for (const std::string_view spoilt : {"x", "h", "c"}) {
      // These loops blend as h + z (c - h), which makes a NaN of an infinite h. The kernel blends as TensorFlow does.
      const bool blends = loop.kind == CellKind::kGru || loop.kind == CellKind::kGruResetFirst;
      if (blends && spoilt == "h" && std::isinf(GetParam())) continue;
      NamedTensors feeds = loop.Feeds(4, 6);
      for (auto& [name, value] : feeds) {
        if (name == spoilt) value = Spoilt(value.shape());
      }
      Ran ran;
      EXPECT_EQ(DifferenceFromLoops(loop.Write().Load(), feeds, loop.Fetches(), {.device = "cpu"}, &ran), "")
          << spoilt << " of cell " << static_cast<int>(loop.kind);
      EXPECT_EQ(CountLayers(ran), 1);
    }
  }
}

// The first state shuts some forget gates, and 0 times the cell is NaN.
TEST_P(NonFinite, ThroughAGateThatIsShut) {
  const CellLoop loop{.units = 21};
  NamedTensors feeds = loop.Feeds(1, 1);
  for (auto& [name, value] : feeds) {
    if (name == "h") value.data<float>()[0] = 1e9F;
    if (name == "c") std::fill_n(value.data<float>(), value.size(), GetParam());
  }
  EXPECT_EQ(DifferenceFromLoops(loop.Write().Load(), feeds, loop.Fetches(), {.device = "cpu"}), "");
}

INSTANTIATE_TEST_SUITE_P(, NonFinite, ::testing::Values(NAN, INFINITY, -INFINITY));

}  // namespace
}  // namespace tfmini::test

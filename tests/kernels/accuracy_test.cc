// The rule of docs/accuracy.md, on each instruction set that this processor has.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <functional>
#include <limits>

#include "core/cast.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "registry/ops/round_weights.h"
#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;

// The rule's multiple for data that is not made to meet the smallest weights.
constexpr double kAllowedError = 512 * double{std::numeric_limits<float>::epsilon()};

// Takes an element and its four indices.
using Edit = std::function<float(float, int64_t, int64_t, int64_t, int64_t)>;

Tensor Edited(const Tensor& values, const Edit& edit) {
  Tensor edited = values.Clone();
  const Shape& dims = values.shape();
  auto* data = edited.data<float>();
  for (int64_t i = 0; i < edited.size(); ++i) {
    const int64_t pixel = i / dims[3];
    data[i] = edit(data[i], pixel / dims[2] / dims[1], pixel / dims[2] % dims[1], pixel % dims[2], i % dims[3]);
  }
  return edited;
}

Tensor Rounded(const Tensor& values, float scale) {
  return Edited(values, [scale](float value, auto...) { return std::round(value * scale); });
}

AttrMap Same() { return {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}}; }

class Accuracy : public ::testing::TestWithParam<int64_t> {
 protected:
  struct Layer {
    Tensor x;
    Tensor w;
  };

  void SetUp() override {
    // Registered before the choice of instructions is narrowed.
    static_cast<void>(HasMkl());
    hwy::SetSupportedTargetsForTest(GetParam());
    if (tuned::VectorWidth() < 4) GTEST_SKIP() << "no tuned kernels for these instructions";
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Ordinary data after a Relu, for each kind of filter that Winograd serves.
  std::vector<Layer> Layers() {
    const std::pair<Shape, Shape> shapes[] = {{{1, 30, 29, 40}, {3, 3, 40, 35}},
                                              {{2, 14, 21, 24}, {5, 5, 24, 16}},
                                              {{1, 22, 23, 19}, {7, 7, 19, 32}},
                                              {{2, 1, 210, 64}, {1, 5, 64, 64}},
                                              {{1, 260, 1, 96}, {3, 1, 96, 96}}};
    std::vector<Layer> layers;
    for (const auto& [input, filter] : shapes) {
      layers.push_back({Edited(Values(input), [](float x, auto...) { return std::max(x, 0.0F); }), Values(filter)});
    }
    return layers;
  }

  Tensor Values(const Shape& shape) { return RandomFloats(shape, random_); }

  // Holds each output to its own terms, which float64 gives, and returns the kernel.
  static std::string Convolve(const Tensor& x, const Tensor& w) {
    GraphBuilder graph;
    graph.Add("y", "Conv2D", {graph.Input("x", DType::kFloat32), graph.Const(w)}, Same());
    graph.Add("x64", "Cast", {"x"}, {{"DstT", Attr::Type(DType::kFloat64)}});
    graph.Const(CastTensor(w, DType::kFloat64), "w64");
    graph.Add("want", "Conv2D", {"x64", "w64"}, Same());
    graph.Add("terms", "Conv2D", {graph.Add("abs_x", "Abs", {"x64"}), graph.Add("abs_w", "Abs", {"w64"})}, Same());
    graph.Add("allowed", "Mul", {"terms", graph.Const(Tensor::Scalar(kAllowedError))});
    const Ran ran = graph.Run({{"x", x}}, {"y", "want", "allowed"}, {.device = "cpu", .threads = 1});
    const std::string kernel = ran.StepOf("y").kernel;
    EXPECT_EQ(MismatchBeyond(ran.outputs[0], CastTensor(ran.outputs[1], DType::kFloat32), ran.outputs[2]), "")
        << kernel << " for " << w.shape().ToString();
    EXPECT_EQ(graph.Run({{"x", x}}, {"y"}, {.device = "cpu", .threads = 3}).StepOf("y").kernel, kernel);
    return kernel;
  }

  // Returns the step that computes `node`.
  static StepInfo ExpectPlainBits(const GraphBuilder& graph, const Tensor& x, const std::string& node) {
    const Ran ran = graph.Run({{"x", x}}, {"y"}, {.device = "cpu"});
    const Ran plain = graph.Run({{"x", x}}, {"y"}, {.device = "cpu", .disable = {"all"}});
    EXPECT_EQ(Mismatch(ran.outputs[0], plain.outputs[0], 0), "") << ran.StepOf(node).kernel;
    return ran.StepOf(node);
  }

  std::mt19937 random_{11};
};

TEST_P(Accuracy, OrdinaryDataTakesWinogradAlone) {
  for (const auto& [x, w] : Layers()) EXPECT_THAT(Convolve(x, w), MatchesRegex("packed Winograd .x."));
}

TEST_P(Accuracy, OnlyTheEdgeOfAQuietOrLoudRegionIsDoneDirectly) {
  for (const auto& [x, w] : Layers()) {
    for (const float factor : {0.0F, 1e-6F, -1e9F}) {
      const Edit region = [&](float value, int64_t, int64_t row, int64_t column, int64_t) {
        return std::max(row, column) >= 11 ? value * factor : value;
      };
      EXPECT_THAT(Convolve(Edited(x, region), w), HasSubstr("Winograd"));
    }
  }
}

TEST_P(Accuracy, AnOutlierStaysInItsWindows) {
  for (const auto& [x, w] : Layers()) {
    for (const float outlier : {30.0F, 1e3F, 1e5F, -1e12F, 1e37F, INFINITY, NAN}) {
      Tensor spoilt = x.Clone();
      spoilt.data<float>()[x.size() / 3] = outlier;
      EXPECT_THAT(Convolve(spoilt, w), HasSubstr("Winograd"));
    }
  }
}

TEST_P(Accuracy, TermsOfOneSignKeepToTheRuleBesideALouderRegion) {
  for (const auto& [x, w] : Layers()) {
    const Tensor positive = Edited(w, [](float value, auto...) { return 1 + value / 8; });
    for (const float factor : {10.0F, 30.0F, 100.0F, 300.0F}) {
      const Edit stripes = [factor](float value, int64_t, int64_t row, int64_t column, int64_t) {
        return std::max(row, column) % 17 < 7 ? value * factor : value;
      };
      Convolve(Edited(x, stripes), positive);
    }
  }
}

TEST_P(Accuracy, SparseTinyAndHugeInputsKeepToTheirTerms) {
  for (const auto& [x, w] : Layers()) {
    for (const float least : {0.9F, 0.999F}) {
      Convolve(Edited(x, [least](float value, auto...) { return value > least ? value : 0; }), w);
    }
    for (const float scale : {1e-24F, 1e24F}) {
      const Edit stripes = [scale](float value, int64_t, int64_t row, int64_t column, int64_t) {
        return (row + column) % 40 < 20 ? value * scale : 0;
      };
      Convolve(Edited(x, stripes), w);
    }
  }
}

TEST_P(Accuracy, AnOutputIsNotMovedByAChannelThatItIgnores) {
  for (const auto& [x, w] : Layers()) {
    const Tensor one_ignores =
        Edited(w, [](float value, int64_t, int64_t, int64_t c, int64_t o) { return c == 7 && o == 2 ? 0 : value; });
    const Tensor all_ignore =
        Edited(w, [](float value, int64_t, int64_t, int64_t c, int64_t) { return c == 7 ? 0 : value; });
    for (const float loud : {1e3F, 1e9F, 3e37F}) {
      const Tensor input = Edited(
          x, [loud](float value, int64_t, int64_t, int64_t, int64_t c) { return c == 7 ? value * loud : value; });
      if (loud < 1e30F) Convolve(input, one_ignores);
      EXPECT_THAT(Convolve(input, all_ignore), HasSubstr(loud < 1e30F ? "Winograd" : "packed"));
    }
  }
}

TEST_P(Accuracy, TapsOfZeroHideWhatLiesUnderThem) {
  for (const auto& [x, w] : Layers()) {
    const int64_t width = w.dim(1);
    const int64_t middle = w.dim(0) * width / 2;
    const Tensor causal = Edited(w, [&](float value, int64_t row, int64_t column, int64_t, int64_t) {
      return row * width + column <= middle ? value : 0;
    });
    const Tensor shifts = Edited(w, [&](float value, int64_t row, int64_t column, int64_t c, int64_t o) {
      return c == o && row * width + column == o % (2 * middle + 1) ? value : 0;
    });
    Tensor padded = x.Clone();
    std::fill(padded.data<float>() + x.size() / x.dim(3) * 2 / 3 * x.dim(3), padded.data<float>() + x.size(), -1e9F);
    EXPECT_THAT(Convolve(padded, causal), HasSubstr("Winograd"));
    Convolve(x, shifts);
    Convolve(padded, shifts);
  }
}

TEST_P(Accuracy, AWindowOfZerosGivesTheBiasAndTheResidual) {
  const Tensor x = Edited(Values({1, 30, 30, 32}), [](float value, int64_t, int64_t row, int64_t, int64_t) {
    return row < 13 ? 1000 * value : 0;
  });
  const Tensor bias = Values({35});
  const Tensor residual = Values({1, 30, 30, 35});
  GraphBuilder graph;
  graph.Add("conv", "Conv2D", {graph.Input("x", DType::kFloat32), graph.Const(Values({3, 3, 32, 35}))}, Same());
  graph.Add("biased", "BiasAdd", {graph.Add("scaled", "Mul", {"conv", graph.Const(Values({35}))}), graph.Const(bias)});
  graph.Add("y", "Relu", {graph.Add("sum", "AddV2", {"biased", graph.Input("r", DType::kFloat32)})});
  const Ran ran = graph.Run({{"x", x}, {"r", residual}}, {"y"}, {.device = "cpu"});
  EXPECT_THAT(ran.StepOf("y").kernel, HasSubstr("pixels direct"));
  for (int64_t i = int64_t{14} * 30 * 35; i < residual.size(); ++i) {
    ASSERT_EQ(ran.outputs[0].data<float>()[i], std::max(bias.data<float>()[i % 35] + residual.data<float>()[i], 0.0F));
  }
}

TEST_P(Accuracy, IntegerSumsAreExactUnderAnyScaleAndBias) {
  for (const auto& [x, w] : Layers()) {
    for (const char* op : {"Conv2D", "DepthwiseConv2dNative"}) {
      const bool is_dense = op == std::string("Conv2D");
      const Shape filter = is_dense ? w.shape() : Shape{w.dim(0), w.dim(1), w.dim(2), 1};
      for (const char* after : {"Mul", "BiasAdd"}) {
        GraphBuilder graph;
        graph.Add("conv", op, {graph.Input("x", DType::kFloat32), graph.Const(Rounded(Values(filter), 100))}, Same());
        graph.Add("y", after, {"conv", graph.Const(Values({w.dim(is_dense ? 3 : 2)}))});
        EXPECT_EQ(ExpectPlainBits(graph, Rounded(x, 255), "conv").kernel, is_dense ? "packed direct" : "rows");
      }
    }
  }
}

TEST_P(Accuracy, OneChannelOfIntegersIsExactAmongOthers) {
  const auto [x, w] = Layers().front();
  const Edit counter = [](float value, int64_t, int64_t, int64_t, int64_t o) { return o == 20 ? 1 : value; };
  EXPECT_EQ(Convolve(x, Edited(w, counter)), "packed direct");
}

TEST_P(Accuracy, ABoxFilterIsDoneDirectly) {
  for (const auto& [x, w] : Layers()) {
    EXPECT_THAT(Convolve(x, Edited(w, [](auto...) { return 1.0F / 9; })), Not(HasSubstr("Winograd")));
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, Accuracy, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return std::string(hwy::TargetName(target.param)); });

TEST(RoundWeights, AreToldFromTrainedOnes) {
  EXPECT_TRUE(HasIntegerChannel(Floats({0, -3, 100001}), 1));
  EXPECT_TRUE(HasIntegerChannel(Floats({3.0F / 4096, 0, 400.0F / 4096}), 1));
  EXPECT_FALSE(HasIntegerChannel(Floats({0, 0, 0}), 1));
  EXPECT_FALSE(HasIntegerChannel(Floats({1, 2, 0.1F}), 1));
  EXPECT_TRUE(HasIntegerChannel(Floats({1, 0.3F, 2, 0.7F}), 2));
  EXPECT_FALSE(HasIntegerChannel(Floats({1, 0.3F, 2, 0.7F}), 2, 2));

  EXPECT_TRUE(AreSmallMultiples(Floats({0.2F, 0, -0.3F, 0.7F}), 1));
  EXPECT_TRUE(AreSmallMultiples(Floats({0.2F, 1.0F / 9, 0.3F, 1.0F / 9}), 2));
  EXPECT_FALSE(AreSmallMultiples(Floats({0.2F, 0.31F, 0.3F, 0.77F}), 2));
  EXPECT_FALSE(AreSmallMultiples(Floats({0.3F, 1e-9F}), 1));
}

}  // namespace
}  // namespace tfmini::test

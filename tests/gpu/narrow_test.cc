// Tensors between layers that are stored as float16 or bfloat16.
#include <gmock/gmock.h>

#include <cmath>

#include "bench/models/answers.h"
#include "bench/models/conv_net.h"
#include "core/device.h"
#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using bench::Map;
using testing::StartsWith;

class GpuNarrow : public GpuTest, public testing::WithParamInterface<Precision> {
 protected:
  // The result of a first layer, which reads float32.
  Map Input(const Shape& shape, int64_t channels) {
    feeds_.emplace_back("x" + std::to_string(feeds_.size()), net_.Random(shape, -1, 1));
    return {net_.Pointwise(graph_.Input(feeds_.back().first, DType::kFloat32, shape), shape.end()[-1], channels, 3),
            channels};
  }

  // Reads `y` with a last layer, and checks that against the CPU. Returns the kernel of the step that has `node`.
  std::string Checked(const Map& y, const std::string& node) {
    const std::string fetch = net_.Pointwise(y.name, y.channels, 5);
    const Ran ran = graph_.Run(feeds_, {fetch}, OnGpu(GetParam()));
    const StepInfo& step = ran.StepOf(node);
    EXPECT_LT(bench::RelativeError(ran.outputs, graph_.Run(feeds_, {fetch}, {.device = "cpu"}).outputs), tolerance())
        << Describe(step) << " of " << feeds_[0].second.shape().ToString();
    last_layer_ = ran.StepOf(fetch).kernel;
    graph_ = {};
    feeds_.clear();
    return step.kernel;
  }

  // A few roundings.
  static double tolerance() { return GetParam() == Precision::kFp16 ? 3e-3 : 8 * 3e-3; }
  // The start of the name of a product's kernel for halves.
  static std::string tiled() {
    if (CodeArchitecture() < 80) return "as float32";
    return GetParam() == Precision::kFp16 ? "tiled product fp16" : "tiled product bf16";
  }

  GraphBuilder graph_;
  bench::ConvNet net_{graph_, "Relu"};
  NamedTensors feeds_;
  std::string last_layer_;
};

TEST_P(GpuNarrow, ProductsReadAndWriteHalvesWithEachEpilogue) {
  for (const int64_t side : {5, 47}) {
    for (const std::string activation : {"Relu6", "Elu", "swish", "gelu"}) {
      const Map x = Input({2, side, side, 3}, 72);
      const std::string sum = net_.Sum(net_.Biased(x, 72, 3), x).name;
      const std::string y = activation == "swish"  ? net_.Op("Mul", {sum, net_.Op("Sigmoid", {sum})})
                            : activation == "gelu" ? net_.Gelu(sum)
                                                   : net_.Op(activation, {sum});
      EXPECT_THAT(Checked({y, 72}, sum), StartsWith(tiled()));
      EXPECT_THAT(last_layer_, StartsWith(tiled()));
    }
  }
}

TEST_P(GpuNarrow, DepthwiseConvolutionsTakeAnyWindowAndBatch) {
  for (const Shape& input : {Shape{1, 9, 6, 3}, Shape{40, 30, 37, 3}}) {
    for (const int64_t size : {2, 3, 5, 7}) {
      for (const int64_t stride : {1, 2}) {
        const Map x = Input(input, 48);
        const bool is_grouped = (size + stride) % 2 == 0;
        const Tensor filter = net_.Weights(is_grouped ? Shape{size, size, 1, 48} : Shape{size, size, 48, 1}, 0.1);
        const std::string y = net_.Op(is_grouped ? "Conv2D" : "DepthwiseConv2dNative", {x.name, net_.Const(filter)},
                                      bench::Window(stride, "SAME"));
        const Map biased = net_.BatchNorm({y, 48});
        EXPECT_EQ(Checked(net_.Activate(stride == 1 ? net_.Sum(biased, x) : biased), y), "cuda depthwise");
        EXPECT_THAT(last_layer_, StartsWith(tiled()));
      }
    }
  }
}

TEST_P(GpuNarrow, PoolsNormsGatesAndMovesKeepThemNarrow) {
  for (const int64_t channels : {8, 96, 1544, 4104}) {
    const Map x = Input({3, 7, 6, 4}, channels);
    const std::string pooled = net_.Op(channels == 8 ? "AvgPool" : "MaxPool", {x.name}, bench::PoolWindow(4, 1));
    const std::string gated = net_.Op("Mul", {x.name, net_.Op("Sigmoid", {net_.Average(x.name)})});
    const std::string normal = net_.Normalize(x.name, {-1}, channels, 1e-5F);
    const std::string y = net_.Transpose(net_.Concat({pooled, gated, normal}, 3), {0, 2, 1, 3});
    EXPECT_EQ(Checked({y, 3 * channels}, pooled), "cuda pooling");
    EXPECT_THAT(last_layer_, StartsWith(tiled()));
  }
}

TEST_P(GpuNarrow, StatisticsStayFloat32) {
  const std::string x = net_.Op("Mul", {Input({2, 9, 9, 4}, 16).name, net_.Float(3000)});
  const std::string y = net_.Normalize(x, {1, 2}, 16, 1e-3F);
  Checked({y, 16}, y);
  EXPECT_THAT(last_layer_, StartsWith(tiled()));
}

TEST_P(GpuNarrow, WhatTheKernelsForHalvesDeclineRunsBetweenCasts) {
  const Map x = Input({2, 6, 6, 4}, 32);
  const std::string y =
      net_.Op("Conv2D", {x.name, net_.Const(net_.Weights({3, 3, 8, 16}, 0.02))}, bench::Window(1, "SAME"));
  EXPECT_THAT(Checked({y, 16}, y), StartsWith("as float32, cudnn"));
}

TEST_P(GpuNarrow, AttentionTakesAnyDepthLengthAndMask) {
  for (const auto& [queries, keys, depth] : {std::array<int32_t, 3>{1, 1, 8},
                                             {70, 197, 64},
                                             {130, 65, 40},
                                             {33, 300, 128},
                                             {1400, 70, 64},
                                             {20, 600, 16},
                                             {9, 20, 12}}) {
    for (const std::string masking : {"", "AddV2", "SelectV2", "after"}) {
      const auto heads = [&, depth = depth](int32_t length) {
        return net_.Transpose(
            net_.Op("Reshape", {Input({2, length, 5}, 2 * depth).name, net_.Vector({2, length, 2, depth})}),
            {0, 2, 1, 3});
      };
      std::string y = net_.Op(
          "Mul",
          {net_.Op("BatchMatMulV2", {heads(queries), heads(keys)}, {{"adj_y", Attr::Bool(true)}}), net_.Float(0.1F)});
      const std::string mask = net_.Uniform({2, 1, queries, keys}, -1, 1);
      // The first query sees no key.
      const std::string seen = net_.Op(
          "Less",
          {mask, net_.Op("Reshape", {net_.Op("Range", {net_.Float(-1), net_.Float(static_cast<float>(queries - 1)),
                                                       net_.Float(1)}),
                                     net_.Vector({-1, 1})})});
      if (masking == "AddV2") y = net_.Op("AddV2", {y, mask});
      if (masking >= "SelectV2") y = net_.Op("SelectV2", {seen, y, net_.Float(masking == "after" ? -INFINITY : -1e9F)});
      const std::string weights = net_.Op("Softmax", {y});
      y = masking == "after" ? net_.Op("SelectV2", {seen, weights, net_.Float(0)}) : weights;
      y = net_.Transpose(net_.Op("BatchMatMulV2", {y, heads(keys)}), {0, 2, 1, 3});
      const std::string kernel =
          Checked({net_.Op("Reshape", {y, net_.Vector({2, queries, 2 * depth})}), 2 * depth}, weights);
      EXPECT_THAT(kernel, StartsWith("cuda attention"));
      EXPECT_EQ(kernel.ends_with("on tensor cores"), depth % 8 == 0 && CodeArchitecture() >= 80) << masking;
    }
  }
}

TEST_P(GpuNarrow, AGraphOfHalvesTakesTheSameKernelsAndLeavesItsFloat32LayersAlone) {
  const DType half = HalfOf(GetParam());
  const auto cast = [&](const std::string& x, DType type) {
    return net_.Op("Cast", {x}, {{"DstT", Attr::Type(type)}});
  };
  const auto layer = [&](const std::string& name, const std::string& x, DType type) {
    return net_.Op("Relu", {graph_.Add(name, "MatMul", {x, net_.Const(net_.Weights({64, 64}, 2.0 / 64).As(type))})});
  };
  std::string y = cast(layer("wide", graph_.Input("x", DType::kFloat32, Shape{-1, 64}), DType::kFloat32), half);
  y = layer("last", cast(layer("second", layer("first", y, half), half), DType::kFloat32), DType::kFloat32);
  const NamedTensors feeds = {{"x", net_.Random({33, 64}, -1, 1)}};
  const Ran ran = graph_.Run(feeds, {y}, OnGpu());
  EXPECT_LT(bench::RelativeError(ran.outputs, graph_.Run(feeds, {y}, {.device = "cpu", .disable = {"all"}}).outputs),
            tolerance());
  EXPECT_THAT(ran.StepOf("second").kernel, StartsWith(tiled()));
  for (const char* node : {"wide", "last"}) {
    EXPECT_THAT(ran.StepOf(node).kernel, StartsWith(CodeArchitecture() >= 80 ? "tiled product 3xtf32" : "cu"));
  }
}

INSTANTIATE_TEST_SUITE_P(, GpuNarrow, testing::Values(Precision::kFp16, Precision::kBf16));

}  // namespace
}  // namespace tfmini::test

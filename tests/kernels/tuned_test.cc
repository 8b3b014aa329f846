// Matmuls, 2-D convolutions, pools and separable blocks.
#include "tests/kernels/tuned_testing.h"

namespace tfmini::test {
namespace {

using ::testing::HasSubstr;

TEST_P(Tuned, MatMulTakesEveryShapeAndTransposition) {
  for (int i = 0; i < 80; ++i) {
    const int64_t m = Pick({0, 1, 1, 2, 5, 7, 13, 49, 200, 400});
    const int64_t k = Pick({1, 3, 16, 37, 600, 1100});
    const int64_t n = Pick({1, 7, 16, 24, 64, 91, 200});
    const bool a_turned = Between(0, 3) == 0;
    const bool b_turned = Between(0, 3) == 0;
    const std::string product = graph_.Add(
        Name(), "MatMul",
        {Input(a_turned ? Shape{k, m} : Shape{m, k}), graph_.Const(Values(b_turned ? Shape{n, k} : Shape{k, n}))},
        {{"transpose_a", Attr::Bool(a_turned)}, {"transpose_b", Attr::Bool(b_turned)}});
    const std::string residual = i % 3 == 0 ? "" : Input(i % 5 == 0 ? Shape{2, 1, n} : Shape{m, n});
    EXPECT_EQ(Compare(product, Finished(product, n, residual)).kernel, "packed");
  }
}

TEST_P(Tuned, ConvolutionTakesStridesDilationsAndGroups) {
  for (int i = 0; i < 120; ++i) {
    const int64_t groups = Pick({1, 1, 1, 1, 2, 19});
    const int64_t depth = groups == 19 ? 1 : Pick({1, 3, 8, 21, 130});
    const int64_t n = groups * (groups == 19 ? Between(1, 2) : Pick({1, 5, 16, 35}));
    const Shape filter{Between(1, 4), Between(1, 4), depth, n};
    const int64_t dilation = Pick({1, 1, 1, 2, 5});
    const bool same = dilation == 5 || Between(0, 1) == 0;
    const Shape input{Pick({0, 1, 1, 1, 2}), Between(same ? 1 : 7, 16), Between(same ? 1 : 7, 16), depth * groups};
    const std::string y = Convolve("Conv2D", Input(input), filter, dilation == 1 ? Between(1, 3) : 1, dilation, same);
    EXPECT_THAT(Compare(y, Finished(y, n, i % 4 == 0 ? Input({n}) : "")).kernel, HasSubstr("packed"));
  }
}

TEST_P(Tuned, WinogradServesOddFiltersOfEverySize) {
  std::set<std::string> kernels;
  for (int i = 0; i < 60; ++i) {
    const int64_t rows = Pick({1, 3, 3, 3, 5, 7});
    const int64_t columns = rows > 1 && i % 3 > 0 ? rows : Pick({3, 5, 7});
    const int64_t k = Pick({16, 37, 67, 96});
    const int64_t n = Pick({19, 32, 70});
    const bool same = i % 4 > 0;
    const Shape input{Between(1, 2), Between(7, 30), Between(7, 30), k};
    const std::string y = Convolve("Conv2D", Input(input), {rows, columns, k, n}, 1, 1, same);
    const std::string residual = same && i % 2 == 0 ? Input({input[0], input[1], input[2], n}) : "";
    kernels.insert(Compare(y, Finished(y, n, residual)).kernel);
  }
  EXPECT_THAT(kernels, ::testing::IsSupersetOf({"packed Winograd 6x6", "packed Winograd 8x8"}));
}

TEST_P(Tuned, WinogradServesDilatedFilters) {
  int served = 0;
  for (int i = 0; i < 20; ++i) {
    const std::string x = Input({Between(1, 2), Between(20, 45), Between(20, 45), Pick({32, 67})});
    const std::string y = Convolve("Conv2D", x, {3, 3, feeds_[0].second.dim(3), 40}, 1, Between(2, 4), i % 3 > 0);
    served += Compare(y, Finished(y, 40)).kernel.find("Winograd") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(served, 10);
}

TEST_P(Tuned, AnInfinityStaysInItsWindows) {
  for (const float special : {0.0F, INFINITY, NAN}) {
    const std::string y = Convolve("Conv2D", Input({1, 24, 24, 64}), {3, 3, 64, 64}, 1, 1, true);
    feeds_[0].second.data<float>()[(24 * 9 + 9) * 64 + 5] = special;
    EXPECT_THAT(Compare(y, graph_.Add(Name(), "Relu", {y})).kernel,
                ::testing::MatchesRegex(special == 0 ? "packed Winograd .x." : "packed Winograd .*pixels direct"));
  }
}

#ifdef __x86_64__
TEST_P(Tuned, ADenormalWeightCountsAsZeroInsideTheProductAlone) {
  const std::string x = graph_.Input("x", DType::kFloat32);
  const std::string tiny = graph_.Const(Tensor::From<float>({1, 1}, {0x1p-130F}));
  graph_.Add("after", "Mul", {graph_.Add("sum", "AddV2", {graph_.Add("product", "MatMul", {x, tiny}), x}), tiny});
  const Ran ran = graph_.Run({{x, Tensor::From<float>({1, 1}, {0x1p100F})}}, {"product", "after"}, {.device = "cpu"});
  EXPECT_EQ(*ran.outputs[0].data<float>(), 0);
  EXPECT_EQ(*ran.outputs[1].data<float>(), 0x1p-30F);
}
#endif

TEST_P(Tuned, NodesThatShareWeightsKeepTheirOwnScales) {
  const std::string weights = graph_.Const(Values({40, 30}));
  const auto scaled = [&](const std::string& name) {
    return graph_.Add(Name(), "Mul",
                      {graph_.Add(name, "MatMul", {Input({3, 40}), weights}), graph_.Const(Values({30}))});
  };
  EXPECT_EQ(Compare("a", graph_.Add(Name(), "Sub", {scaled("a"), scaled("b")})).kernel, "packed");
}

// Four taps of 256 channels, and four groups of 4 by 64, are packed into equally many parts of one size.
TEST_P(Tuned, ADepthwiseAndAGroupedConvolutionShareAFilter) {
  const std::string filter = graph_.Const(Values({2, 2, 1, 256}));
  const auto convolve = [&](const std::string& name, int64_t channels) {
    return graph_.Add(name, "Conv2D", {Input({1, 5, 5, channels}), filter},
                      {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  };
  EXPECT_THAT(Compare("a", graph_.Add(Name(), "Mul", {convolve("a", 256), convolve("b", 4)})).kernel,
              HasSubstr("packed"));
}

TEST_P(Tuned, DepthwiseTakesAnyWindow) {
  for (int i = 0; i < 100; ++i) {
    const int64_t channels = Pick({16, 19, 32, 75});
    const int64_t dilation = Pick({1, 1, 1, 2, 3});
    const bool same = dilation > 1 || Between(0, 1) == 0;
    const Shape input{Between(1, 2), Between(same ? 1 : 7, 20), Between(same ? 1 : 7, 20), channels};
    const std::string y =
        Convolve("DepthwiseConv2dNative", Input(input), {Between(1, 7), Pick({1, 2, 3, 3, 5, 7}), channels, 1},
                 dilation == 1 ? Between(1, 3) : 1, dilation, same);
    EXPECT_EQ(Compare(y, Finished(y, channels, i % 4 == 0 ? Input({channels}) : "")).kernel, "rows");
  }
}

TEST_P(Tuned, PoolsLeaveOutThePadding) {
  for (int i = 0; i < 60; ++i) {
    const bool same = i % 3 > 0;
    const Shape input{Between(1, 2), Between(same ? 1 : 4, 20), Between(same ? 1 : 4, 20), Pick({16, 19, 64, 75})};
    graph_.Add("pool", i % 2 == 0 ? "MaxPool" : "AvgPool", {Input(input)},
               {{"ksize", Attr::Ints({1, Between(1, 4), Between(1, 4), 1})},
                {"strides", Attr::Ints({1, Between(1, 3), Between(1, 3), 1})},
                {"padding", Attr::String(same ? "SAME" : "VALID")}});
    EXPECT_EQ(Compare("pool", "pool").kernel, "rows");
  }
}

TEST_P(Tuned, SeparableBlocksAgreeWithTheirStages) {
  for (int i = 0; i < 120; ++i) {
    const bool expands = i % 3 != 0;
    const bool projects = i % 3 != 1;
    const int64_t channels = Pick({3, 16, 19, 48, 67, 144, 400});
    const int64_t groups = expands && i % 20 == 1 && channels % 2 == 0 ? 2 : 1;
    const int64_t depth = expands ? Pick({5, 24, 80}) : channels;
    const int64_t stride = Pick({1, 1, 2, 4});
    const int64_t size = Pick({3, 3, 5});
    const Shape input{Pick({0, 1, 1, 1, 1, 2, 3}), Between(1, 30), Between(1, 30), depth * groups};
    std::string y = Input(input);
    if (expands) y = Finished(Convolve("Conv2D", y, {1, 1, depth, channels}, 1, 1, true), channels);
    const std::string middle = Convolve("DepthwiseConv2dNative", y, {size, size, channels, 1}, stride,
                                        stride == 1 ? Pick({1, 1, 2}) : 1, true);
    y = Finished(middle, channels);
    if (projects) {
      const int64_t n = Pick({7, 24, 96});
      const Shape whole{input[0], CeilDiv(input[1], stride), CeilDiv(input[2], stride), n};
      y = Convolve("Conv2D", y, {1, 1, channels, n}, 1, 1, false);
      y = Finished(y, n, i % 2 == 0 ? Input(i % 10 == 0 ? Shape{n} : whole) : "");
    }
    const StepInfo step = Compare(middle, y);
    EXPECT_EQ(step.op, "_SeparableBlock");
    EXPECT_EQ(step.kernel == "packed", groups == 1 && input[0] > 0 && channels >= tuned::VectorWidth());
  }
}

TEST_P(Tuned, ABlockLeavesOutWhatOthersRead) {
  const std::string wide = Convolve("Conv2D", Input({1, 9, 9, 8}), {1, 1, 8, 32}, 1, 1, true);
  const std::string filtered = Convolve("DepthwiseConv2dNative", wide, {3, 3, 32, 1}, 1, 1, true);
  const std::string y = Convolve("Conv2D", filtered, {1, 1, 32, 8}, 1, 1, true);
  const auto op_of_filtered = [&](const std::vector<std::string>& fetches, const std::vector<std::string>& disable) {
    const StepInfo step = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = disable}).StepOf(filtered);
    return step.op + " " + std::to_string(step.nodes.size());
  };
  EXPECT_EQ(op_of_filtered({y}, {}), "_SeparableBlock 3");
  EXPECT_EQ(op_of_filtered({y, wide}, {}), "_SeparableBlock 2");
  EXPECT_EQ(op_of_filtered({y, wide, filtered}, {}), "DepthwiseConv2dNative 1");
  EXPECT_EQ(op_of_filtered({y}, {"blocks"}), "DepthwiseConv2dNative 1");
  EXPECT_EQ(op_of_filtered({y}, {"tuned"}), "DepthwiseConv2dNative 1");
  feeds_[0].second = Values({1, 9, 9, 7});
  EXPECT_THAT(ErrorOf([&] { graph_.Run(feeds_, {y}); }), HasSubstr("has 7 channels"));
}

INSTANTIATE_TEST_SUITE_P(Simd, Tuned, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return std::string(hwy::TargetName(target.param)); });

}  // namespace
}  // namespace tfmini::test

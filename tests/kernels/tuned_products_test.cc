// Convolutions of any rank and direction, the nodes before a product, and narrow factors.
#include "kernels/cpu/tuned/bfloat16.h"
#include "tests/kernels/tuned_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

// Random sizes for a convolution with two or three spatial axes.
struct Sliding {
  Shape Image(int64_t batch, int64_t channels) const {
    return WithAxisInserted(WithAxisInserted(input, input.rank(), channels), 0, batch);
  }
  Shape Filter(int64_t from, int64_t to) const { return Concatenated(taps, {from, to}); }
  Shape Output(int64_t batch, int64_t channels) const {
    Shape shape = Image(batch, channels);
    for (int i = 0; i < input.rank(); ++i) {
      shape[i + 1] = CeilDiv(input[i] - (same ? 0 : (taps[i] - 1) * dilations[i]), strides[i]);
    }
    return shape;
  }
  AttrMap Attrs() const {
    const auto all = [](const Shape& some) {
      const Shape values = Concatenated(Concatenated({1}, some), {1});
      return Attr::Ints({values.begin(), values.end()});
    };
    return {
        {"strides", all(strides)}, {"dilations", all(dilations)}, {"padding", Attr::String(same ? "SAME" : "VALID")}};
  }

  Shape input;
  Shape taps;
  Shape strides;
  Shape dilations;
  bool same;
};

class Products : public Tuned {
 protected:
  void SetUp() override {
    Tuned::SetUp();
    if (tuned::VectorWidth() < 4) GTEST_SKIP() << "no tuned kernels for these instructions";
  }

  Sliding AnyWindow(int rank, int64_t longest) {
    const Shape ones = FilledShape(rank, 1);
    Sliding window = {ones, ones, ones, ones, Between(0, 2) > 0};
    const bool is_strided = Between(0, 1) == 0;
    for (int i = 0; i < rank; ++i) {
      window.taps[i] = Pick({1, 2, 3, 3, 4});
      (is_strided ? window.strides : window.dilations)[i] = is_strided ? Between(1, 3) : Pick({1, 1, 1, 2});
      window.input[i] = Between(window.same ? 1 : 7, i + 1 == rank ? longest : 9);
    }
    return window;
  }

  std::string Forward(const Sliding& window, const std::string& x, int64_t from, int64_t to) {
    return graph_.Add(Name(), window.input.rank() == 2 ? "Conv2D" : "Conv3D",
                      {x, graph_.Const(Values(window.Filter(from, to)))}, window.Attrs());
  }

  // To `to` channels.
  std::string Backward(const Sliding& window, int64_t batch, int64_t from, int64_t to) {
    const Shape sizes = window.Image(batch, to);
    return graph_.Add(Name(), window.input.rank() == 2 ? "Conv2DBackpropInput" : "Conv3DBackpropInputV2",
                      {graph_.Const(Ints({sizes.begin(), sizes.end()})), graph_.Const(Values(window.Filter(to, from))),
                       Input(window.Output(batch, from))},
                      window.Attrs());
  }

  std::string Joined(const Sliding& window, int64_t batch, const std::vector<int64_t>& widths) {
    std::vector<std::string> parts;
    for (const int64_t width : widths) parts.push_back(Input(window.Image(batch, width)));
    parts.push_back(graph_.Const(Tensor::Scalar(-1)));
    return graph_.Add(Name(), "ConcatV2", parts);
  }

  std::string Op(const char* op, const std::string& x, const Shape& operand) {
    return graph_.Add(Name(), op, {x, graph_.Const(Values(operand))});
  }

  // The channels of a declared input are known to the passes.
  std::string Input(const Shape& shape) {
    Shape declared = shape;
    declared[0] = -1;
    feeds_.emplace_back(graph_.Input(Name(), DType::kFloat32, declared), Values(shape));
    return feeds_.back().first;
  }
};

TEST_P(Products, Conv3DTakesAnyWindow) {
  for (int i = 0; i < 80; ++i) {
    const Sliding window = AnyWindow(3, 12);
    const int64_t k = Pick({1, 3, 16, 21});
    const int64_t n = Pick({1, 5, 16, 35});
    const std::string y = Forward(window, Input(window.Image(Pick({0, 1, 1, 2}), k)), k, n);
    EXPECT_THAT(Compare(y, Finished(y, n)).kernel, HasSubstr("packed"));
  }
}

TEST_P(Products, WinogradServesVolumesAndKeepsAnInfinityInItsWindows) {
  for (const float special : {0.0F, INFINITY, NAN}) {
    for (const Shape& taps : {Shape{3, 3, 3}, Shape{1, 3, 3}, Shape{2, 3, 3}}) {
      const Sliding window = {{5, 23, 24}, taps, {1, 1, 1}, {1, 1, 1}, special == 0};
      const std::string y = Forward(window, Input(window.Image(1, 32)), 32, 35);
      feeds_[0].second.data<float>()[((2 * 23 + 9) * 24 + 9) * 32 + 5] = special;
      EXPECT_THAT(Compare(y, Finished(y, 35)).kernel,
                  ::testing::MatchesRegex(special == 0 ? "packed Winograd .x." : "packed Winograd .*pixels direct"));
    }
  }
}

TEST_P(Products, TransposedConvolutionsTakeAnyWindow) {
  for (int i = 0; i < 120; ++i) {
    const Sliding window = AnyWindow(2 + i % 2, 30);
    const int64_t batch = Between(1, 2);
    const int64_t n = Pick({1, 3, 16, 35});
    const std::string y = Backward(window, batch, Pick({1, 5, 16, 67}), n);
    EXPECT_EQ(Compare(y, Finished(y, n, i % 3 == 0 ? Input(window.Image(batch, n)) : "")).kernel, "packed by columns");
  }
}

TEST_P(Products, FewOutputChannelsGoByColumns) {
  for (int i = 0; i < 20; ++i) {
    const Sliding window = {{Between(9, 20), Between(30, 70)}, {Between(1, 9), Pick({5, 7, 9})}, {1, 1}, {1, 1}, true};
    const int64_t n = Between(1, tuned::VectorWidth() > 4 ? 3 : 1);  // Few beside the lanes of a vector.
    const std::string y = Forward(window, Input(window.Image(Between(1, 2), 19)), 19, n);
    EXPECT_EQ(Compare(y, Finished(y, n)).kernel, "packed by columns");
  }
}

TEST_P(Products, AConvolutionReadsThePartsOfAConcat) {
  for (int i = 0; i < 40; ++i) {
    const Sliding window = i % 2 == 0 ? AnyWindow(2 + i / 2 % 2, 20) : Sliding{{26, 25}, {3, 3}, {1, 1}, {1, 1}, true};
    const std::vector<int64_t> widths = {Pick({1, 16, 19}), Pick({16, 32}), Pick({3, 24})};
    const std::string y = Forward(window, Joined(window, Between(1, 2), widths), widths[0] + widths[1] + widths[2], 33);
    EXPECT_EQ(Compare(y, Finished(y, 33)).op, "_Prologue");
  }
}

TEST_P(Products, APointwiseProductTakesInNormsGatesAndActivations) {
  for (int i = 0; i < 60; ++i) {
    const Sliding window = {{Between(1, 20), Between(2, 20)}, {1, 1}, {1, 1}, {1, 1}, true};
    const int64_t batch = Between(1, 3);
    const int64_t k = Pick({5, 32, 75, 600});
    std::string x = i % 2 == 0 ? Joined(window, batch, {2, k - 2}) : Input(window.Image(batch, k));
    if (i % 3 == 0) x = graph_.Add(Name(), "Mul", {x, Input({batch, 1, 1, k})});
    if (i % 3 == 1) x = Op("AddV2", Op("Mul", Op("Sub", x, {k}), {k}), {k});
    if (i % 3 == 2 || i % 4 == 1) x = graph_.Add(Name(), i % 5 == 0 ? "LeakyRelu" : "Relu", {x});
    if (i % 7 == 0) *feeds_[0].second.data<float>() = NAN;
    const int64_t n = Pick({7, 64, 91});
    const std::string y = i % 8 < 6 ? Forward(window, x, k, n) : Op("BatchMatMulV2", x, {k, n});
    const StepInfo step = Compare(y, Finished(y, n));
    EXPECT_EQ(step.op + " " + step.kernel.substr(0, 6), "_Prologue packed");
  }
}

// The factors need no rounding, so the sums must be as accurate as in float32.
TEST_P(Products, BFloat16FactorsHaveFloat32Sums) {
  are_values_short_ = true;
  std::set<std::string> kernels;
  for (int i = 0; i < 200; ++i) {
    const Sliding window = AnyWindow(2 + i % 2, 70);
    const int64_t k = Pick({1, 3, 16, 21, 32, 130});
    const int64_t n = Pick({1, 5, 16, 35, 64});
    const int64_t batch = Between(1, 2);
    const std::string y = i % 5 == 0   ? Op("MatMul", Input({Pick({1, 7, 16, 49, 400}), 9 * k}), {9 * k, n})
                          : i % 5 == 1 ? Backward(window, batch, k, n)
                          : i % 5 == 2 ? Forward(window, Joined(window, batch, {k, 16}), k + 16, n)
                                       : Forward(window, Input(window.Image(batch, k)), k, n);
    if (i % 7 == 0) feeds_[0].second.data<float>()[feeds_[0].second.size() / 2] = INFINITY;
    kernels.insert(Compare(y, graph_.Add(Name(), "Relu", {Op("BiasAdd", y, {n})}), Precision::kBf16).kernel);
  }
  if (tuned::BFloat16KernelsOfProcessor() == nullptr) {
    EXPECT_THAT(kernels, ::testing::Each(HasSubstr("float32, since this processor has neither")));
    return;
  }
  for (const char* method : {"packed bf16 on", "direct, bf16 on", "by columns, bf16 on", "by lines, bf16 on"}) {
    EXPECT_THAT(kernels, Contains(HasSubstr(method)));
  }
}

TEST_P(Products, OnlyTheOptionRoundsFactorsToBFloat16) {
  const float odd = 1 + 0x1p-10F;
  graph_.Add("y", "MatMul",
             {graph_.Input("x", DType::kFloat32), graph_.Const(Tensor::From<float>({2, 1}, {odd, 0x1p-20F}))});
  const auto product = [&](Precision precision) {
    const NamedTensors feeds = {{"x", Tensor::From<float>({1, 2}, {1, odd})}};
    return *graph_.Run(feeds, {"y"}, {.device = "cpu", .precision = precision}).outputs[0].data<float>();
  };
  EXPECT_EQ(product(Precision::kFp32), odd + 0x1p-20F);
  EXPECT_EQ(product(Precision::kFp16), odd + 0x1p-20F);
  EXPECT_EQ(product(Precision::kBf16), (tuned::BFloat16KernelsOfProcessor() != nullptr ? 1 : odd) + 0x1p-20F);
}

TEST_P(Products, Int8ProductsAreExact) {
  const auto bytes = [this](const Shape& shape) {
    Tensor values(DType::kInt8, shape);
    for (int64_t i = 0; i < values.size(); ++i)
      values.data<int8_t>()[i] = static_cast<int8_t>(Pick({-128, 127, Between(-128, 127)}));
    return values;
  };
  for (int i = 0; i < 40; ++i) {
    const int64_t k = Pick({1, 3, 16, 37, 1100});
    const int64_t n = Pick({1, 7, 64, 91});
    const bool is_turned = i % 3 == 0;
    GraphBuilder graph;
    graph.Add("y", "BatchMatMulV3",
              {graph.Input("x", DType::kInt8), graph.Const(bytes(is_turned ? Shape{n, k} : Shape{k, n}))},
              {{"Tout", Attr::Type(DType::kInt32)}, {"adj_y", Attr::Bool(is_turned)}});
    const NamedTensors feeds = {{"x", bytes({Between(1, 2), Pick({0, 1, 5, 13, 110}), k})}};
    const Ran ran = graph.Run(feeds, {"y"}, {.device = "cpu"});
    EXPECT_EQ(Mismatch(ran.outputs[0], graph.Run(feeds, {"y"}, {.device = "cpu", .disable = {"all"}}).outputs[0], 0),
              "");
    EXPECT_THAT(ran.StepOf("y").kernel, HasSubstr("packed"));
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, Products, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return std::string(hwy::TargetName(target.param)); });

}  // namespace
}  // namespace tfmini::test

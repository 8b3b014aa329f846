// The passes for causal masks, 1-D and dilated convolutions, prologues, embeddings and 16-bit networks.
#include <cmath>

#include "bench/models/answers.h"
#include "bench/models/models.h"
#include "tests/runtime/patterns_testing.h"

namespace tfmini::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class NetworkPasses : public Patterns {
 protected:
  std::string Known(const Shape& shape) { return Feed(shape, shape); }
  std::string Cast(const std::string& x, DType type) { return Op("Cast", {x}, {{"DstT", Attr::Type(type)}}); }
  std::string Pairs(const std::vector<int32_t>& values) {
    return graph_.Const(Tensor::From({std::ssize(values) / 2, 2}, values));
  }
  std::string Convolve(const std::string& x, const Shape& filter) {
    return Op("Conv2D", {x, Weights(filter)},
              {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("VALID")}});
  }
  std::string Band(int32_t size, int32_t lower, int32_t upper) {
    const auto reach = [this](int32_t value) { return graph_.Const(Tensor::Scalar(value)); };
    return Op("MatrixBandPart", {Op("Fill", {List({size, size}), Number(1)}), reach(lower), reach(upper)});
  }
  std::string Hiding(const std::string& band, float amount) {
    return Op("Mul", {Op("Sub", {Number(1), band}), Number(amount)});
  }

  static std::vector<StepInfo> StepsOf(const bench::SeededModel& model) {
    return RunModel(model.graph.Load(), model.feeds, model.fetches, {.device = "cpu"}).steps;
  }
};

TEST_F(NetworkPasses, ABandMaskIsKeptAsItsDiagonals) {
  const std::string x = Known({2, 300, 8});
  for (const auto& [lower, upper] : {std::pair(-1, 0), {0, -1}, {40, 3}, {0, 0}}) {
    const std::string y = Attention(x, x, x, Hiding(Band(300, lower, upper), -1e9));
    EXPECT_EQ(Steps({y}), "_Attention");
    EXPECT_THAT(Session(graph_.Load(), {.device = "cpu"}).Dump("fold", {x}, {y}), HasSubstr("_Diagonals"));
  }
  EXPECT_THAT(ErrorOf([&] { Steps({Attention(x, x, x, Hiding(Band(300, 301, 0), -1e9))}); }),
              HasSubstr("MatrixBandPart"));
}

// A hidden key counts where its score outweighs the mask, or where 0 times its value is not 0.
TEST_F(NetworkPasses, AttentionSkipsOnlyKeysThatCannotMatter) {
  const std::string y =
      Attention(Known({1, 300, 8}), Known({1, 300, 8}), Known({1, 300, 8}), Hiding(Band(300, -1, 0), -1e4));
  for (const size_t operand : {1, 2}) {
    float& element = feeds_[operand].second.data<float>()[290 * 8];
    for (const float value : {1e9F, INFINITY, NAN, 0.5F}) {
      element = value;
      const Tensor plain = graph_.Run(feeds_, {y}, {.device = "cpu", .disable = {"all"}}).outputs[0];
      EXPECT_LT(bench::RelativeError(graph_.Run(feeds_, {y}, {.device = "cpu"}).outputs, {plain}), 1e-5)
          << operand << " " << value;
    }
  }
}

TEST_F(NetworkPasses, ALongCausalAttentionNeedsNoSquareOfMemory) {
  constexpr int32_t kLength = 6000;
  const std::string x = Known({1, kLength, 4});
  const std::string y = Attention(x, x, x, Hiding(Band(kLength, -1, 0), -1e9));
  LoadOptions options;
  options.limits.memory_bytes = kLength * kLength / 4;
  const Tensor got = RunModel(graph_.Load(options), feeds_, {y}, {.device = "cpu", .threads = 2}).outputs[0];
  EXPECT_EQ(*got.data<float>(), *feeds_[0].second.data<float>());
}

TEST_F(NetworkPasses, AConvolutionOfInterleavedPartsIsDilated) {
  const std::string x = Known({2, 10, 11, 3});
  const auto dilated = [&](const std::vector<int32_t>& paddings, const std::vector<int32_t>& crops,
                           const std::vector<int32_t>& block = {2, 3}) {
    const std::string parts = Op("SpaceToBatchND", {x, List({2, 3}), Pairs(paddings)});
    return Op("BatchToSpaceND", {Convolve(parts, {3, 2, 3, 4}), List(block), Pairs(crops)});
  };
  EXPECT_EQ(Steps({dilated({2, 2, 1, 3}, {0, 0, 0, 1})}), "Conv2D");
  EXPECT_EQ(Steps({dilated({2, 2, 1, 3}, {1, 2, 1, 0})}), "Conv2D");
  EXPECT_THAT(Steps({dilated({2, 2, 1, 3}, {3, 0, 0, 0})}), HasSubstr("BatchToSpaceND"));
  EXPECT_THAT(Steps({dilated({2, 2, 1, 3}, {0, 0, 0, 0}, {3, 2})}), HasSubstr("BatchToSpaceND"));
  EXPECT_THAT(RunError(graph_, feeds_, {dilated({2, 2, 1, 2}, {0, 0, 0, 0})}), HasSubstr("SpaceToBatchND"));
}

TEST_F(NetworkPasses, OneDimensionalLayersKeepTheirFourthAxis) {
  const std::vector<StepInfo> steps = StepsOf(bench::WaveNet(1, 256));
  EXPECT_EQ(CountOps(steps, "ExpandDims") + CountOps(steps, "Squeeze"), 2);
  EXPECT_THAT(OpsOf(steps), Not(testing::ContainsRegex("Pad|Batch|Bias|Add")));
}

TEST_F(NetworkPasses, ADenseBlockMakesNoConcat) {
  EXPECT_LE(CountOps(StepsOf(bench::DenseNet121(1, 32)), "ConcatV2"), 1);
}

TEST_F(NetworkPasses, APrologueLeavesOutWhatOthersReadAndWhatAWindowWouldPad) {
  const std::string joined =
      Op("ConcatV2", {Known({1, 5, 5, 3}), Feed({1, 5, 5, 4}, Shape{1, -1, 5, 4}), graph_.Const(Tensor::Scalar(3))});
  const std::string active = Op("Relu", {Op("AddV2", {joined, Weights({7})})});
  const std::string y = Convolve(active, {1, 1, 7, 8});
  EXPECT_EQ(Steps({y}), "_Prologue");
  EXPECT_EQ(Steps({y, active}), "ConcatV2 AddV2 Relu Conv2D");
  EXPECT_EQ(Steps({Convolve(active, {3, 3, 7, 8})}), "ConcatV2 AddV2 Relu Conv2D");
  feeds_[1].second = RandomFloats({1, 4, 5, 4}, random_);
  EXPECT_THAT(RunError(graph_, feeds_, {y}), HasSubstr("ConcatV2"));
}

TEST_F(NetworkPasses, EmbeddingsAreGatheredIntoTheirStack) {
  Names parts = {Feed({4, 5}, Shape{-1, 5})};
  for (int i = 0; i < 3; ++i) {
    parts.push_back(
        Op("GatherV2", {Weights({9, 5}), Feed(Ints({8, 0, i, 3}), Shape{-1}), graph_.Const(Tensor::Scalar(0))}));
  }
  const std::string stack = Op("Pack", parts, {{"axis", Attr::Int(1)}});
  EXPECT_EQ(Steps({stack}), "_JoinedGathers");
  EXPECT_THAT(Steps({Op("Pack", parts, {{"axis", Attr::Int(2)}})}), HasSubstr("Pack"));
  feeds_[2].second = Ints({1, 2, 9, 3});
  EXPECT_THAT(RunError(graph_, feeds_, {stack}), testing::AllOf(HasSubstr("GatherV2"), HasSubstr("9")));
  feeds_[2].second = Ints({1, 2});
  EXPECT_THAT(RunError(graph_, feeds_, {stack}), HasSubstr("Pack"));
}

TEST_F(NetworkPasses, AHalfNetworkRunsAsFloat32BetweenItsEnds) {
  for (const DType half : {DType::kFloat16, DType::kBFloat16}) {
    const auto weights = [&](const Shape& shape) { return graph_.Const(RandomFloats(shape, random_).As(half)); };
    const auto layer = [&](const std::string& x) {
      return Op("Relu", {Op("BiasAdd", {Op("MatMul", {x, weights({16, 16})}), weights({16})})});
    };
    const std::string y = layer(layer(Feed(RandomFloats({3, 16}, random_).As(half))));
    const Ran ran = graph_.Run(feeds_, {y}, {.device = "cpu"});
    const Ran plain = graph_.Run(feeds_, {y}, {.device = "cpu", .disable = {"halves"}});
    EXPECT_EQ(OpsOf(ran.steps), "Cast MatMul MatMul Cast");
    EXPECT_EQ(ran.outputs[0].dtype(), half);
    EXPECT_LT(bench::RelativeError(ran.outputs, plain.outputs), half == DType::kFloat16 ? 4e-3 : 3e-2);
  }
}

TEST_F(NetworkPasses, AHalfNetworkStillRoundsItsInputsAndWhatItCompares) {
  const std::string x = Cast(Feed(Tensor::From<float>({1, 2}, {2049, 1})), DType::kFloat16);
  const auto weights = [&](float second) {
    return graph_.Const(Tensor::From<float>({2, 1}, {1, second}).As(DType::kFloat16));
  };
  const std::string rounded = Cast(Op("MatMul", {x, weights(0)}), kFloat);
  const std::string is_equal = Op("Equal", {Op("MatMul", {x, weights(0.5)}), Op("MatMul", {x, weights(0)})});
  const Ran ran = graph_.Run(feeds_, {rounded, is_equal}, {.device = "cpu"});
  EXPECT_THAT(Values(ran.outputs[0]), ElementsAre(2048));
  EXPECT_THAT(Values(ran.outputs[1]), ElementsAre(1));
}

}  // namespace
}  // namespace tfmini::test

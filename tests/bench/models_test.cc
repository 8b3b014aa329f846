#include "bench/models/models.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "bench/models/answers.h"
#include "bench/models/completion.h"
#include "tests/support/graph_builder.h"

namespace tfmini::bench {
namespace {

using testing::Each;

// The outputs of the completed graph, which must be those of the graph as written with no optimisation.
std::vector<Tensor> CheckedOutputs(SeededModel model) {
  const test::Ran plain = test::RunModel(model.graph.Load(), model.feeds, model.fetches,
                                         {.device = "cpu", .threads = 1, .disable = {"all"}});
  model.graph.def = WithAllAttrs(model.graph.def);
  const test::Ran ran =
      test::RunModel(model.graph.Load({.strict = true}), model.feeds, model.fetches, {.device = "cpu", .threads = 1});
  EXPECT_LT(RelativeError(ran.outputs, plain.outputs), 1e-4);
  for (const Tensor& output : ran.outputs) EXPECT_GT(std::ranges::max(output.ToVector<float>()), 0.01F);
  return ran.outputs;
}

TEST(Builders, TheDetectorFindsBoxesInOrderOfScore) {
  constexpr int64_t kMost = 10;
  const auto outputs = CheckedOutputs(SsdMobileNetV1({.batch = 2, .side = 160, .detections = kMost}));
  EXPECT_EQ(outputs[0].shape().ToString(), "[2,10,4]");
  EXPECT_THAT(outputs[0].ToVector<float>(), Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
  for (int64_t item = 0; item < 2; ++item) {
    const float* scores = outputs[1].data<float>() + item * kMost;
    EXPECT_TRUE(std::is_sorted(scores, scores + kMost, std::greater()));
    EXPECT_EQ(std::count_if(scores, scores + kMost, [](float score) { return score > 0.3F; }),
              outputs[3].data<float>()[item]);
  }
}

TEST(Builders, OpenPoseGivesMapsOfAnEighthOfTheSize) {
  const auto outputs = CheckedOutputs(OpenPose({.side = 24, .stages = 2}));
  EXPECT_EQ(outputs[0].shape().ToString(), "[1,3,3,38]");
  EXPECT_EQ(outputs[1].shape().ToString(), "[1,3,3,19]");
}

TEST(Builders, TheGruStopsAtEachLength) {
  const auto outputs = CheckedOutputs(BidirectionalGru({.batch = 3, .steps = 5, .features = 7, .units = 4}));
  ASSERT_EQ(outputs[0].shape().ToString(), "[3,5,8]");
  const auto part = [](const Tensor& tensor, int64_t first, int64_t count) {
    return std::vector(tensor.data<float>() + first, tensor.data<float>() + first + count);
  };
  // The last item has three steps. Its forward state is from the last of them, and its backward one from the first.
  EXPECT_THAT(part(outputs[0], (2 * 5 + 3) * 8, 2 * 8), Each(0));
  EXPECT_EQ(part(outputs[1], 2 * 8, 4), part(outputs[0], (2 * 5 + 2) * 8, 4));
  EXPECT_EQ(part(outputs[1], 2 * 8 + 4, 4), part(outputs[0], 2 * 5 * 8 + 4, 4));
}

TEST(Builders, EachKindOfNetworkAgreesWithThePlainKernels) {
  const std::pair<SeededModel (*)(), const char*> networks[] = {
      {[] { return EfficientNetB0(2, 40); }, "[2,1001]"},   {[] { return DenseNet121(2, 40); }, "[2,1001]"},
      {[] { return ConvNeXtTiny(1, 32); }, "[1,1001]"},     {[] { return VitSmall(2, 32); }, "[2,1000]"},
      {[] { return VideoClassifier(1, 20); }, "[1,400]"},   {[] { return KeywordSpotter(2); }, "[2,35]"},
      {[] { return UNet(2, 2, 32); }, "[2,32,32,3]"},       {[] { return UNet(3, 1, 16); }, "[1,16,16,16,3]"},
      {[] { return StyleTransfer(2, 32); }, "[2,32,32,3]"}, {[] { return Segmenter(2, 64); }, "[2,64,64,21]"},
      {[] { return WaveNet(2, 256); }, "[2,256,16]"},       {[] { return CausalTransformer(2, 150); }, "[2,150,64]"},
      {[] { return Generator(2, 16); }, "[2,16,16,3]"},     {[] { return Recommender(2, 9); }, "[2,9]"},
  };
  for (const auto& [build, shape] : networks) {
    SCOPED_TRACE(shape);
    SeededModel model = build();
    model.fetches.resize(1);
    EXPECT_EQ(CheckedOutputs(model)[0].shape().ToString(), shape);
  }
}

TEST(Builders, CompletionAddsWhatFollowsFromTheInputs) {
  GraphWriter graph;
  graph.Add("y", "AddN", {graph.Const(Ints({1})), graph.Const(Ints({2}))});
  const AttrMap attrs = WithAllAttrs(graph.def).nodes.back().attrs;
  EXPECT_EQ(attrs.Type("T"), DType::kInt32);
  EXPECT_EQ(attrs.Int("N"), 2);
}

TEST(RelativeError, IsAShareOfEachOutputsLargestValue) {
  EXPECT_EQ(RelativeError({Floats({1, -7}), Floats({3})}, {Floats({2, -8}), Floats({4})}), 0.25);
  EXPECT_EQ(RelativeError({Floats({NAN, INFINITY, 1})}, {Floats({NAN, INFINITY, 2})}), 0.5);
  EXPECT_EQ(RelativeError({Floats({0})}, {Floats({0})}), 0);
  EXPECT_EQ(RelativeError({Tensor::Scalar(true)}, {Tensor::Scalar(true)}), 0);
  EXPECT_EQ(RelativeError({Floats({NAN})}, {Floats({1})}), INFINITY);
  EXPECT_EQ(RelativeError({Floats({1, 1})}, {Floats({1})}), INFINITY);
  EXPECT_EQ(RelativeError({Tensor::Scalar<std::string>("a")}, {Tensor::Scalar<std::string>("b")}), INFINITY);
}

}  // namespace
}  // namespace tfmini::bench

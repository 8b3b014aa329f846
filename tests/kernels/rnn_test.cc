// What TensorFlow cannot check on a CPU. The golden suite "numpy" holds CudnnRNN's expected values.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/tensors.h"
#include "registry/ops/cudnn_rnn_spec.h"
#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;

struct Network {
  std::string mode = "lstm";
  std::string input_mode = "linear_input";
  int64_t layers = 1;
  int64_t directions = 1;
  int64_t units = 3;
  int64_t features = 2;
  int64_t projection = 0;
  bool has_lengths = false;  // Only then is it CudnnRNNV3, which has the projection and time_major.
  bool time_major = true;
  float dropout = 0;

  AttrMap Attrs() const {
    AttrMap attrs = {{"rnn_mode", Attr::String(mode)},
                     {"input_mode", Attr::String(input_mode)},
                     {"direction", Attr::String(directions == 2 ? "bidirectional" : "unidirectional")},
                     {"dropout", Attr::Float(dropout)},
                     {"seed", Attr::Int(7)},
                     {"is_training", Attr::Bool(dropout > 0)}};
    if (has_lengths) {
      attrs.Set("num_proj", Attr::Int(projection));
      attrs.Set("time_major", Attr::Bool(time_major));
    }
    return attrs;
  }

  Tensor RandomParams(std::mt19937& random) const {
    Tensor params = RandomFloats({CudnnRnnSpec(Attrs()).Layout(layers, units, features).size()}, random);
    const float scale = 1 / std::sqrt(static_cast<float>(std::max(units, features)));
    std::for_each_n(params.data<float>(), params.size(), [scale](float& weight) { weight *= scale; });
    return params;
  }

  // The parameters are fed unless they are given here.
  Model Load(const Tensor& params = {}) const {
    GraphBuilder graph;
    std::vector<std::string> inputs;
    for (const char* name : {"x", "h", "c"}) inputs.push_back(graph.Input(name, DType::kFloat32));
    inputs.push_back(params.has_value() ? graph.Const(params) : graph.Input("params", DType::kFloat32));
    if (has_lengths) inputs.push_back(graph.Input("lengths", DType::kInt32));
    graph.Add("rnn", has_lengths ? "CudnnRNNV3" : "CudnnRNN", inputs, Attrs());
    return graph.Load();
  }

  // The steps past a length hold NaN, which must reach no output.
  NamedTensors RandomFeeds(int64_t steps, const std::vector<int32_t>& lengths, std::mt19937& random) const {
    const int64_t batch = std::ssize(lengths);
    const auto draw = [&](int64_t outer, int64_t width) {
      return RandomFloats(time_major ? Shape{outer, batch, width} : Shape{batch, outer, width}, random);
    };
    NamedTensors feeds = {{"x", draw(steps, features)},
                          {"h", draw(layers * directions, projection > 0 ? projection : units)},
                          {"c", draw(layers * directions, units)}};
    if (!has_lengths) return feeds;
    for (int64_t row = 0; row < steps * batch; ++row) {
      const bool is_padding = time_major ? row / batch >= lengths[row % batch] : row % steps >= lengths[row / steps];
      if (is_padding) std::fill_n(feeds[0].second.data<float>() + row * features, features, NAN);
    }
    feeds.emplace_back("lengths", Ints(lengths));
    return feeds;
  }
};

const std::vector<std::string> kResults = {"rnn:0", "rnn:1", "rnn:2"};

template <class T>
T Pick(std::mt19937& random, std::initializer_list<T> options) {
  return options.begin()[random() % options.size()];
}

Network RandomNetwork(std::mt19937& random) {
  Network network = {.mode = Pick(random, {"lstm", "lstm", "gru", "rnn_tanh", "rnn_relu"}),
                     .layers = Pick(random, {1, 2, 3}),
                     .directions = Pick(random, {1, 2}),
                     .units = Pick(random, {1, 2, 7, 16, 33, 70}),
                     .features = Pick(random, {1, 5, 16, 41}),
                     .has_lengths = Pick(random, {false, true, true})};
  if (network.has_lengths) network.time_major = Pick(random, {false, true});
  if (network.has_lengths && network.mode == "lstm") network.projection = network.units / Pick(random, {2, 100});
  return network;
}

// Runs a call, and says which back end its one RNN took.
std::string RunCall(Call& call, const NamedTensors& feeds, std::vector<Tensor>& results) {
  std::vector<Tensor> values;
  for (const auto& [name, value] : feeds) values.push_back(value);
  results = call.Run(values);
  return Ran{.steps = call.Explain()}.StepOf("rnn").backend;
}

TEST(CudnnRnn, OneDnnAgreesWithThePlainKernelAsShapesAndWeightsChange) {
  if (!HasMkl()) GTEST_SKIP() << "built without oneDNN";
  for (int seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Network network = RandomNetwork(random);
    const bool feeds_params = seed % 4 == 0;
    const Model model = network.Load(feeds_params ? Tensor() : network.RandomParams(random));
    std::vector<std::string> names = {"x", "h", "c"};
    if (network.has_lengths) names.emplace_back("lengths");
    if (feeds_params) names.emplace_back("params");
    Call fast =
        Session(model, {.device = "cpu", .threads = 1 + seed % 7, .disable = {"tuned"}}).Prepare(names, kResults);
    Call plain = Session(model, {.device = "cpu", .threads = 1, .disable = {"mkl", "tuned"}}).Prepare(names, kResults);
    for (int run = 0; run < 4; ++run) {
      const int32_t steps = Pick(random, {1, 2, 6});
      std::vector<int32_t> lengths(Pick(random, {1, 3, 17}));
      for (int32_t& length : lengths) length = static_cast<int32_t>(random() % (steps + 1));
      lengths.back() = std::max(lengths.back(), 1);
      NamedTensors feeds = network.RandomFeeds(steps, lengths, random);
      if (feeds_params) feeds.emplace_back("params", network.RandomParams(random));
      std::vector<Tensor> got;
      std::vector<Tensor> want;
      ASSERT_EQ(RunCall(fast, feeds, got), network.mode == "rnn_relu" ? "cpu" : "mkl");
      ASSERT_EQ(RunCall(plain, feeds, want), "cpu");
      for (size_t i = 0; i < want.size(); ++i) ASSERT_EQ(Mismatch(got[i], want[i], 1e-4), "") << "output " << i;
      ASSERT_TRUE(std::ranges::none_of(want[0].ToVector<float>(), [](float value) { return std::isnan(value); }));
    }
  }
}

TEST(CudnnRnn, PackedCellsAgreeWithThePlainKernel) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Network network = RandomNetwork(random);
    const Model model = network.Load(network.RandomParams(random));
    std::vector<int32_t> lengths(Pick(random, {1, 3, 17}));
    for (int32_t& length : lengths) length = static_cast<int32_t>(random() % 8);
    const NamedTensors feeds = network.RandomFeeds(7, lengths, random);
    const Ran got = RunModel(model, feeds, kResults, {.device = "cpu", .threads = 1 + seed % 3});
    const Ran want = RunModel(model, feeds, kResults, {.device = "cpu", .disable = {"mkl", "tuned"}});
    EXPECT_EQ(got.StepOf("rnn").kernel == "packed cells", network.projection == 0);
    EXPECT_EQ(want.StepOf("rnn").kernel, "plain");
    for (size_t i = 0; i < kResults.size(); ++i) ASSERT_EQ(Mismatch(got.outputs[i], want.outputs[i], 1e-4), "") << i;
  }
}

TEST(CudnnRnn, EveryBackEndGivesThePlainKernelsNaNsAndInfinities) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Network network = RandomNetwork(random);
    const Model model = network.Load(network.RandomParams(random));
    NamedTensors feeds = network.RandomFeeds(4, {4, 4, 4}, random);
    Tensor& spoilt = feeds[seed % 3].second;
    spoilt.data<float>()[random() % spoilt.size()] = Pick(random, {NAN, INFINITY, -INFINITY});
    const Ran want = RunModel(model, feeds, kResults, {.device = "cpu", .disable = {"mkl", "tuned"}});
    for (const char* disabled : {"mkl", "tuned"}) {
      const Ran got = RunModel(model, feeds, kResults, {.device = "cpu", .disable = {disabled}});
      for (size_t i = 0; i < kResults.size(); ++i) {
        ASSERT_EQ(Mismatch(got.outputs[i], want.outputs[i], 1e-4), "") << i << " without " << disabled;
      }
    }
  }
}

TEST(CudnnRnn, ThreadsThatShareOutTheUnitsGiveTheBitsOfOne) {
  std::mt19937 random(1);
  for (const char* mode : {"lstm", "gru"}) {
    const Network network = {.mode = mode, .directions = 2, .units = 200, .features = 16, .has_lengths = true};
    const Model model = network.Load(network.RandomParams(random));
    const NamedTensors feeds = network.RandomFeeds(120, {120, 7, 90}, random);
    const Ran want = RunModel(model, feeds, kResults, {.device = "cpu", .threads = 1, .disable = {"mkl"}});
    for (const int threads : {2, 4, 9}) {
      const Ran got = RunModel(model, feeds, kResults, {.device = "cpu", .threads = threads, .disable = {"mkl"}});
      for (size_t i = 0; i < kResults.size(); ++i)
        EXPECT_TRUE(AreIdentical(got.outputs[i], want.outputs[i])) << threads;
    }
  }
}

TEST(CudnnRnn, OneDnnOutlastsMoreShapesThanItKeeps) {
  if (!HasMkl()) GTEST_SKIP() << "built without oneDNN";
  std::mt19937 random(1);
  const Network network = {.directions = 2};
  const Model model = network.Load(network.RandomParams(random));
  Session session(model, {.disable = {"tuned"}});
  for (int run = 0; run < 45; ++run) {
    const NamedTensors feeds = network.RandomFeeds(1 + run % 40, std::vector<int32_t>(16), random);
    const Tensor want = RunModel(model, feeds, {"rnn"}, {.disable = {"mkl", "tuned"}}).outputs[0];
    ASSERT_EQ(Mismatch(session.Run(feeds, {"rnn"})[0], want, 1e-4), "") << run;
  }
}

TEST(CudnnRnn, OneDnnSaysWhyItDeclines) {
  if (!HasMkl()) GTEST_SKIP() << "built without oneDNN";
  std::mt19937 random(1);
  const auto reasons = [&](const Network& network, int64_t steps) {
    const Ran ran = RunModel(network.Load(network.RandomParams(random)), network.RandomFeeds(steps, {0}, random),
                             {"rnn"}, {.disable = {"tuned"}});
    EXPECT_EQ(ran.StepOf("rnn").backend, "cpu");
    return ran.StepOf("rnn").declined;
  };
  EXPECT_THAT(reasons({.input_mode = "skip_input", .features = 3}, 2), Contains(HasSubstr("skip_input")));
  EXPECT_THAT(reasons({.layers = 2, .dropout = 0.5F}, 2), Contains(HasSubstr("dropout")));
  EXPECT_THAT(reasons({}, 0), Contains(HasSubstr("no step")));
}

TEST(CudnnRnn, WithNoStepsTheStatesPassThrough) {
  std::mt19937 random(1);
  const Network network = {.layers = 2, .directions = 2};
  const NamedTensors feeds = network.RandomFeeds(0, {0, 0}, random);
  const Ran ran = RunModel(network.Load(network.RandomParams(random)), feeds, kResults);
  EXPECT_EQ(ran.outputs[0].shape(), (Shape{0, 2, 6}));
  EXPECT_TRUE(AreIdentical(ran.outputs[1], feeds[1].second));
  EXPECT_TRUE(AreIdentical(ran.outputs[2], feeds[2].second));
}

TEST(CudnnRnn, TrainingDropsValuesBetweenLayersAndScalesTheRest) {
  // Each layer passes its input on.
  const Network network = {.mode = "rnn_relu", .layers = 2, .units = 1, .features = 1, .dropout = 0.75F};
  const Model model = network.Load(Floats({1, 0, 1, 0, 0, 0, 0, 0}));
  const Tensor state(DType::kFloat32, {2, 1, 1});
  const NamedTensors feeds = {{"x", Tensor::From({400, 1, 1}, std::vector<float>(400, 1))}, {"h", state}, {"c", state}};
  const std::vector<float> y = RunModel(model, feeds, {"rnn"}).outputs[0].ToVector<float>();
  EXPECT_THAT(y, Each(AnyOf(0, 4)));
  EXPECT_NEAR(std::ranges::count(y, 4), 100, 30);
  EXPECT_EQ(RunModel(model, feeds, {"rnn"}).outputs[0].ToVector<float>(), y);
}

TEST(CudnnRnn, ErrorsStateTheSizes) {
  std::mt19937 random(1);
  const Network network = {.has_lengths = true};
  const auto error = [&](const std::string& name, const Tensor& value) {
    NamedTensors feeds = network.RandomFeeds(4, {4, 4}, random);
    feeds.emplace_back("params", network.RandomParams(random));
    std::ranges::find(feeds, name, &NamedTensors::value_type::first)->second = value;
    return ErrorOf([&] { RunModel(network.Load(), feeds, {"rnn"}); });
  };
  EXPECT_THAT(error("params", Tensor(DType::kFloat32, {83})), AllOf(HasSubstr("has 83"), HasSubstr("needs 84")));
  EXPECT_THAT(error("params", Tensor(DType::kFloat32, {85})), AllOf(HasSubstr("has 85"), HasSubstr("needs 84")));
  EXPECT_THAT(error("lengths", Ints({1, 5})), HasSubstr("sequence_lengths[1] is 5"));
  EXPECT_THAT(error("lengths", Ints({-1, 2})), HasSubstr("sequence_lengths[0] is -1"));
  EXPECT_THAT(error("lengths", Ints({1})), HasSubstr("batch has 2"));
  EXPECT_THAT(error("h", Tensor(DType::kFloat32, {1, 3, 3})), HasSubstr("[1,3,3]"));
  EXPECT_THAT(error("c", Tensor(DType::kFloat32, {2, 2, 3})), HasSubstr("[2,2,3]"));
  EXPECT_THAT(error("x", Tensor(DType::kFloat32, {4, 2})), HasSubstr("rank 3"));
}

TEST(CudnnRnn, AParameterCountThatOverflowsIsAnError) {
  GraphBuilder graph;
  const std::string huge = graph.Input("huge", DType::kInt32);
  graph.Add("size", "CudnnRNNParamsSize", {huge, huge, huge},
            {{"T", Attr::Type(DType::kFloat32)}, {"S", Attr::Type(DType::kInt64)}});
  EXPECT_THAT(ErrorOf([&] { graph.Run({{"huge", Tensor::Scalar(INT32_MAX)}}, {"size"}); }), HasSubstr("overflows"));
}

}  // namespace
}  // namespace tfmini::test

// The example ops in each of their forms.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "registry/opdefs/op_spec.h"
#include "tests/plugins/plugin_testing.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

struct Form {
  const char* name;
  const char* plugin;
  const char* device;
};

void PrintTo(const Form& form, std::ostream* out) { *out << form.name; }

class FormTest : public testing::TestWithParam<Form> {
 protected:
  void SetUp() override {
    if (GetParam().device == std::string("gpu") && !HasGpu()) GTEST_SKIP() << "there is no GPU";
  }

  // Runs to "y", and checks who computed `op`.
  static Tensor Run(const GraphBuilder& graph, const NamedTensors& feeds, const std::string& op) {
    const Ran ran = RunModel(graph.Load({.plugins = {GetParam().plugin}}), feeds, {"y"}, {.device = GetParam().device});
    EXPECT_GT(std::ranges::count(ran.steps, op, &StepInfo::op), 0);
    for (const StepInfo& step : ran.steps) {
      if (step.op == op) ExpectPluginStep(step, GetParam().device);
    }
    return ran.outputs[0];
  }
};

NodeDef IntConst(const std::string& name, int32_t value) {
  const Attr tensor = Attr::OfTensor(StoredTensor::Of(Tensor::Scalar(value)));
  return {name, "Const", {}, {{"dtype", Attr::Type(DType::kInt32)}, {"value", tensor}}};
}

GraphBuilder AddTwoInAFunction() {
  GraphBuilder graph = OneNode("add_two");
  graph.def.functions["add_two"] = {ParseOpDef({"add_two", {"v: int32"}, {"sum: int32"}}),
                                    {{"first", "AddOne", {"v"}}, {"second", "AddOne", {"first:output:0"}}},
                                    {{"sum", "second:output:0"}}};
  return graph;
}

class AddOne : public FormTest {
 protected:
  static Tensor Run(const GraphBuilder& graph, const Tensor& x) { return FormTest::Run(graph, {{"x", x}}, "AddOne"); }
};

TEST_P(AddOne, Alone) {
  const Tensor y = Run(OneNode("AddOne"), Tensor::From<int32_t>({2, 2}, {5, -1, INT32_MIN, INT32_MAX}));
  EXPECT_EQ(y.shape(), Shape({2, 2}));
  EXPECT_THAT(y.ToVector<int32_t>(), ElementsAre(6, 0, INT32_MIN + 1, INT32_MIN));
}

TEST_P(AddOne, InALoop) {
  GraphBuilder graph;
  graph.def.functions["goes_on"] = {ParseOpDef({"goes_on", {"i: int32", "v: int32"}, {"less: bool"}}),
                                    {IntConst("end", 100), {"compare", "Less", {"i", "end:output:0"}}},
                                    {{"less", "compare:z:0"}}};
  graph.def.functions["body"] = {
      ParseOpDef({"body", {"i: int32", "v: int32"}, {"j: int32", "w: int32"}}),
      {IntConst("one", 1), {"count", "AddV2", {"i", "one:output:0"}}, {"add", "AddOne", {"v"}}},
      {{"j", "count:z:0"}, {"w", "add:output:0"}}};
  graph.Add("loop", "While", {graph.Const(Tensor::Scalar(0)), graph.Input("x", DType::kInt32)},
            {{"T", Attr::Types({DType::kInt32, DType::kInt32})},
             {"cond", Attr::Function({"goes_on"})},
             {"body", Attr::Function({"body"})}});
  graph.Add("y", "Identity", {"loop:1"});
  EXPECT_THAT(Run(graph, Ints({1, -7})).ToVector<int32_t>(), ElementsAre(101, 93));
}

TEST_P(AddOne, InAFunction) {
  EXPECT_THAT(Run(AddTwoInAFunction(), Ints({1, 2})).ToVector<int32_t>(), ElementsAre(3, 4));
}

TEST_P(AddOne, OnAnEmptyTensor) {
  EXPECT_EQ(Run(OneNode("AddOne"), Tensor(DType::kInt32, {3, 0})).shape(), Shape({3, 0}));
}

TEST_P(AddOne, OnALargeTensor) {
  constexpr int32_t kCount = 20'000'003;  // More than 65,535 blocks of 256, and no multiple of that.
  Tensor ramp(DType::kInt32, {kCount + 1});
  int32_t* values = ramp.data<int32_t>();
  std::iota(values, values + kCount + 1, 0);
  const Tensor y = Run(OneNode("AddOne"), Tensor::Borrow(DType::kInt32, {kCount}, values));
  ASSERT_EQ(y.shape(), Shape({kCount}));
  EXPECT_TRUE(std::equal(values + 1, values + kCount + 1, y.data<int32_t>()));
}

INSTANTIATE_TEST_SUITE_P(Forms, AddOne,
                         testing::Values(Form{"Cpu", kAddOneLibrary, "cpu"}, Form{"Cuda", kAddOneLibrary, "gpu"},
                                         Form{"Nvrtc", kAddOneSource, "gpu"}),
                         testing::PrintToStringParamName());

TEST(WithoutThePlugin, TheErrorNamesTheOpAndTheOption) {
  for (const GraphBuilder& graph : {OneNode("AddOne"), AddTwoInAFunction()}) {
    EXPECT_THAT(ErrorOf([&] {
                  graph.Run({{"x", Ints({1})}}, {"y"});
                }),
                AllOf(HasSubstr("AddOne"), HasSubstr("LoadOptions::plugins")));
  }
}

class BilinearSample : public FormTest {
 protected:
  static Tensor Run(const Tensor& image, const Tensor& points, AttrMap attrs = {}) {
    GraphBuilder graph;
    graph.Add("y", "BilinearSample", {graph.Input("image", image.dtype()), graph.Input("points", image.dtype())},
              std::move(attrs));
    return FormTest::Run(graph, {{"image", image}, {"points", points}}, "BilinearSample");
  }

  static std::vector<double> Values(const Tensor& tensor) { return tensor.As(DType::kFloat64).ToVector<double>(); }
};

TEST_P(BilinearSample, FollowsItsAttrsInBothTypes) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor image = Tensor::From<double>({1, 2, 3, 1}, {1, 2, 3, 5, 6, 7}).As(dtype);
    const Tensor points = Tensor::From<double>({1, 5, 2}, {0.5, 0.25, 2, 1, -0.5, 0, 9, 0, NAN, 0}).As(dtype);
    EXPECT_EQ(Run(image, points).dtype(), dtype);
    EXPECT_THAT(Values(Run(image, points)), ElementsAre(2.5, 7, 0.5, 0, 0));
    EXPECT_THAT(Values(Run(image, points, {{"padding", Attr::String("border")}})), ElementsAre(2.5, 7, 1, 3, 0));
    EXPECT_THAT(Values(Run(image, points, {{"normalized", Attr::Bool(true)}})), ElementsAre(5, 0, 3.5, 0, 0));
  }
}

// Bilinear sampling is exact on a linear picture.
TEST_P(BilinearSample, KeepsPicturesAndChannelsApart) {
  Tensor image(DType::kFloat32, {2, 4, 5, 3});
  std::iota(image.data<float>(), image.data<float>() + image.size(), 0);
  std::mt19937 random(1);
  const Tensor points = RandomFloats({2, 30, 7, 2}, random);
  std::vector<double> expected;
  for (int i = 0; i < points.size() / 2; ++i) {
    const double x = (points.data<float>()[2 * i] + 1) * 2;
    const double y = (points.data<float>()[2 * i + 1] + 1) * 1.5;
    for (int channel = 0; channel < 3; ++channel) expected.push_back((i < 210 ? 0 : 60) + y * 15 + x * 3 + channel);
  }
  const Tensor sampled = Run(image, points, {{"normalized", Attr::Bool(true)}});
  EXPECT_EQ(sampled.shape(), Shape({2, 30, 7, 3}));
  EXPECT_THAT(Values(sampled), Pointwise(DoubleNear(1e-4), expected));
}

TEST_P(BilinearSample, ChecksShapes) {
  const Tensor image(DType::kFloat32, {1, 2, 3, 4});
  EXPECT_EQ(Run(image, Tensor(DType::kFloat32, {1, 0, 2})).shape(), Shape({1, 0, 4}));
  EXPECT_THAT(ErrorOf([&] {
                Run(image, Tensor(DType::kFloat32, {2, 5, 2}));
              }),
              AllOf(HasSubstr("node 'y' (BilinearSample)"), HasSubstr("[2,5,2]"), HasSubstr("[1,2,3,4]")));
}

INSTANTIATE_TEST_SUITE_P(Forms, BilinearSample,
                         testing::Values(Form{"Cpu", kSampleLibrary, "cpu"}, Form{"Cuda", kSampleLibrary, "gpu"},
                                         Form{"Nvrtc", kSampleSource, "gpu"},
                                         Form{"OldStringAbi", TFMINI_BINARY_DIR "/tests/plugins/libold_string_abi.so",
                                              "cpu"}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tfmini::test

// What TensorFlow's CPU kernels cannot check: dilated and grouped convolutions in every form, random glimpses,
// and the projective transform of TensorFlow 1.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;

Tensor RunOp(const std::string& op, const std::vector<Tensor>& inputs, const AttrMap& attrs) {
  GraphBuilder graph;
  NamedTensors feeds;
  std::vector<std::string> names;
  for (const Tensor& input : inputs) {
    names.push_back(graph.Input("input" + std::to_string(names.size()), input.dtype()));
    feeds.emplace_back(names.back(), input);
  }
  return graph.Run(feeds, {graph.Add("result", op, names, attrs)}).outputs[0];
}

AttrMap WindowAttrs(const std::string& padding, std::vector<int64_t> strides, std::vector<int64_t> dilations) {
  return {{"padding", Attr::String(padding)},
          {"strides", Attr::Ints(std::move(strides))},
          {"dilations", Attr::Ints(std::move(dilations))}};
}

Tensor SizesOf(const Tensor& tensor) { return Ints({tensor.shape().begin(), tensor.shape().end()}); }

double Dot(const Tensor& a, const Tensor& b) {
  EXPECT_EQ(a.shape(), b.shape());
  return std::inner_product(a.data<float>(), a.data<float>() + a.size(), b.data<float>(), 0.0);
}

// A convolution is linear in each operand, so <conv(x, w), g> = <x, gradient of x> = <w, gradient of w> for any g.
void ExpectAdjointGradients(const std::string& op, const Shape& input, const Shape& filter, const AttrMap& attrs) {
  std::mt19937 random(7);
  const std::string version = op == "Conv3D" ? "V2" : "";
  const Tensor x = RandomFloats(input, random);
  const Tensor w = RandomFloats(filter, random);
  const Tensor y = RunOp(op, {x, w}, attrs);
  const Tensor g = RandomFloats(y.shape(), random);
  EXPECT_NEAR(Dot(x, RunOp(op + "BackpropInput" + version, {SizesOf(x), w, g}, attrs)), Dot(y, g), 1e-3) << op;
  EXPECT_NEAR(Dot(w, RunOp(op + "BackpropFilter" + version, {x, SizesOf(w), g}, attrs)), Dot(y, g), 1e-3) << op;
}

TEST(Convolution, DepthwiseAppliesDilations) {
  const Tensor x = Tensor::From<float>({1, 1, 4, 2}, {1, 10, 2, 20, 3, 30, 4, 40});
  const Tensor w = Tensor::From<float>({1, 2, 2, 1}, {1, 2, 100, -1});
  const Tensor y = RunOp("DepthwiseConv2dNative", {x, w}, WindowAttrs("VALID", {1, 1, 1, 1}, {1, 1, 2, 1}));
  EXPECT_THAT(y.ToVector<float>(), ElementsAre(301, -10, 402, 0));
}

TEST(Convolution, VolumesTakeDilationsAndGroups) {
  const Tensor x = Tensor::From<float>({1, 3, 1, 1, 4}, {1, 2, 3, 4, 9, 9, 9, 9, 5, 6, 7, 8});
  const Tensor w = Tensor::From<float>({2, 1, 1, 2, 2}, {1, -1, 10, 0, 100, 0, 1000, 2});
  const Tensor y = RunOp("Conv3D", {x, w}, WindowAttrs("VALID", {1, 1, 1, 1, 1}, {1, 2, 1, 1, 1}));
  EXPECT_THAT(y.ToVector<float>(), ElementsAre(6521, 13));
}

TEST(Convolution, DilatedAndGroupedGradientsAreAdjoint) {
  for (const char* padding : {"SAME", "VALID"}) {
    const AttrMap flat = WindowAttrs(padding, {1, 2, 2, 1}, {1, 2, 3, 1});
    ExpectAdjointGradients("Conv2D", {2, 9, 11, 3}, {3, 2, 3, 4}, flat);
    ExpectAdjointGradients("Conv2D", {2, 70, 81, 6}, {3, 2, 2, 9}, flat);
    ExpectAdjointGradients("DepthwiseConv2dNative", {2, 9, 11, 5}, {3, 2, 5, 1}, flat);
    ExpectAdjointGradients("DepthwiseConv2dNative", {2, 9, 11, 3}, {3, 2, 3, 2}, flat);
    ExpectAdjointGradients("Conv3D", {2, 6, 5, 7, 4}, {2, 3, 2, 2, 6},
                           WindowAttrs(padding, {1, 2, 1, 2, 1}, {1, 3, 1, 2, 1}));
  }
}

TEST(Convolution, ErrorsShowTheShapes) {
  const auto error_of = [](const Shape& input, const Shape& filter, int64_t stride) {
    return ErrorOf([&] {
      RunOp("Conv2D", {Tensor(DType::kFloat32, input), Tensor(DType::kFloat32, filter)},
            WindowAttrs("VALID", {1, stride, 1, 1}, {1, 1, 1, 1}));
    });
  };
  EXPECT_THAT(error_of({1, 4, 4, 3}, {1, 1, 2, 8}, 1), AllOf(HasSubstr("[1,4,4,3]"), HasSubstr("[1,1,2,8]")));
  EXPECT_THAT(error_of({1, 2, 2, 3}, {5, 1, 3, 8}, 1), HasSubstr("does not fit axis 1 of the input [1,2,2,3]"));
  EXPECT_THAT(error_of({1, 4, 4, 3}, {1, 1, 3, 8}, 0), HasSubstr("strides holds 0"));
}

TEST(ImageProjectiveTransform, FirstVersionKeepsTheSizeAndFillsWithZero) {
  const Tensor image = Tensor::From<float>({1, 1, 3, 1}, {2, 4, 8});
  const Tensor shift = Tensor::From<float>({1, 8}, {1, 0, 0.5, 0, 1, 0, 0, 0});
  const Tensor result =
      RunOp("ImageProjectiveTransform", {image, shift}, {{"interpolation", Attr::String("BILINEAR")}});
  EXPECT_THAT(result.ToVector<float>(), ElementsAre(3, 6, 4));
}

TEST(ExtractGlimpse, NoiseVariesWithinTheRangeOfTheImage) {
  for (const char* noise : {"uniform", "gaussian"}) {
    const Tensor image = Tensor::From<float>({1, 1, 2, 1}, {3, 5});
    const AttrMap attrs{{"centered", Attr::Bool(false)},
                        {"normalized", Attr::Bool(false)},
                        {"uniform_noise", Attr::Bool(false)},
                        {"noise", Attr::String(noise)}};
    const std::vector<float> glimpse =
        RunOp("ExtractGlimpseV2", {image, Ints({20, 20}), Tensor(DType::kFloat32, {1, 2})}, attrs).ToVector<float>();
    EXPECT_THAT(std::vector(glimpse.begin(), glimpse.begin() + 2), ElementsAre(3, 5));
    EXPECT_THAT(glimpse, Each(AllOf(Ge(3), Le(5))));
    EXPECT_NEAR(std::accumulate(glimpse.begin(), glimpse.end(), 0.0) / 400, 4, 0.2);
    EXPECT_GT(std::set(glimpse.begin(), glimpse.end()).size(), 200);
  }
}

}  // namespace
}  // namespace tfmini::test

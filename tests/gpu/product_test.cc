// Which kernel a session gives a convolution, a matmul or a pooling.
#include <gmock/gmock.h>

#include <limits>

#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class GpuProducts : public GpuTest {
 protected:
  GpuProducts() { graph_.Input("x", DType::kFloat32); }

  std::string Constant(const Shape& shape) { return graph_.Const(RandomFloats(shape, random_)); }

  static AttrMap Same() { return {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}}; }

  // The step of node "y", whose result must be the CPU's.
  StepInfo Checked(const Shape& input, const SessionOptions& options = OnGpu(), double tolerance = 1e-5) {
    const NamedTensors feeds = {{"x", RandomFloats(input, random_)}};
    const Ran ran = graph_.Run(feeds, {"y"}, options);
    const Ran expected = graph_.Run(feeds, {"y"}, {.device = "cpu", .threads = 1, .disable = {"all"}});
    EXPECT_EQ(Mismatch(ran.outputs[0], expected.outputs[0], tolerance), "");
    return ran.StepOf("y");
  }

  GraphBuilder graph_;
  std::mt19937 random_{1};
};

// Other cards leave the choice to the timing.
class GpuTiledProducts : public GpuProducts {
 protected:
  void SetUp() override {
    GpuProducts::SetUp();
    if (!IsSkipped() && CodeArchitecture() != 90) GTEST_SKIP() << "the code is not for sm_90";
  }
};

TEST_F(GpuTiledProducts, TakeAConvolutionWithItsEpilogueInEachPrecision) {
  const std::string product = graph_.Add("conv", "Conv2D", {"x", Constant({3, 3, 12, 12})}, Same());
  const std::string biased = graph_.Add("biased", "BiasAdd", {product, Constant({12})});
  graph_.Add("y", "Elu", {graph_.Add("sum", "AddV2", {biased, "x"})});
  for (const auto& [precision, name] :
       {std::pair{Precision::kFp32, "3xtf32"}, {Precision::kTf32, "tf32"}, {Precision::kFp16, "tf32"}}) {
    const StepInfo step = Checked({2, 9, 7, 12}, OnGpu(precision), precision == Precision::kFp32 ? 1e-5 : 1e-2);
    EXPECT_THAT(step.kernel, AllOf(StartsWith(std::string("tiled product ") + name), EndsWith("timed")));
    EXPECT_THAT(step.nodes, Contains("conv"));
  }
}

TEST_F(GpuTiledProducts, TimeNothingInADeterministicSession) {
  graph_.Add("y", "MatMul", {"x", Constant({300, 40})});
  EXPECT_THAT(Checked({20, 300}).kernel, EndsWith("timed"));
  SessionOptions options = OnGpu();
  options.deterministic = true;
  EXPECT_THAT(Checked({20, 300}, options).kernel, EndsWith("by rule"));
}

TEST_F(GpuTiledProducts, StopTimingAStreamOfNewShapes) {
  const Tensor weights = RandomFloats({71, 43}, random_);
  graph_.Add("y", "MatMul", {"x", graph_.Const(weights)});
  Call call = Session(graph_.Load(), OnGpu()).Prepare({"x"}, {"y"});
  const auto kernel_for = [&](int64_t rows) {
    call.Run({RandomFloats({rows, 71}, random_)});
    return Ran{.steps = call.Explain()}.StepOf("y").kernel;
  };
  EXPECT_THAT(kernel_for(1), EndsWith("timed"));
  for (int64_t rows = 2; rows < 100; ++rows) kernel_for(rows);
  EXPECT_THAT(kernel_for(100), EndsWith("by rule"));
  EXPECT_THAT(kernel_for(1), EndsWith("timed"));
}

TEST_F(GpuTiledProducts, LeaveAnInfiniteWeightToTheLibrary) {
  Tensor weights = RandomFloats({40, 24}, random_);
  weights.data<float>()[30] = std::numeric_limits<float>::infinity();
  graph_.Add("y", "MatMul", {"x", graph_.Const(weights)});
  const StepInfo step = Checked({5, 40});
  EXPECT_THAT(step.kernel, StartsWith("cublas"));
  EXPECT_THAT(step.declined, Contains(HasSubstr("not finite")));
}

TEST_F(GpuProducts, LeaveABroadcastResidualToTheLibrary) {
  graph_.Add("y", "AddV2", {graph_.Add("product", "MatMul", {"x", Constant({6, 1})}), "x"});
  EXPECT_THAT(Checked({5, 6}).kernel, StartsWith("cublas"));
}

// Long enough for the library to be timed too. Either may win.
TEST_F(GpuProducts, AreRightAfterARaceWithTheLibrary) {
  const std::string product = graph_.Add("conv", "Conv2D", {"x", Constant({3, 3, 64, 64})}, Same());
  graph_.Add("y", "Relu", {graph_.Add("biased", "BiasAdd", {product, Constant({64})})});
  EXPECT_EQ(Checked({4, 96, 96, 64}, OnGpu(), 1e-4).backend, "gpu");
}

TEST_F(GpuProducts, DepthwiseConvolutionsTakeOurKernel) {
  graph_.Add("y", "Relu6", {graph_.Add("conv", "DepthwiseConv2dNative", {"x", Constant({3, 3, 8, 1})}, Same())});
  EXPECT_EQ(Checked({2, 9, 7, 8}).kernel, "cuda depthwise");
}

TEST_F(GpuProducts, PoolingsTakeOurKernel) {
  AttrMap attrs = Same();
  attrs.Set("ksize", Attr::Ints({1, 4, 5, 1}));
  graph_.Add("y", "AvgPool", {"x"}, attrs);
  EXPECT_EQ(Checked({2, 9, 7, 6}).kernel, "cuda pooling");
}

}  // namespace
}  // namespace tfmini::test

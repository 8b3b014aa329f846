// The fused steps of a transformer, at sizes that cross the tiles of their kernels.
#include "tests/gpu/gpu_testing.h"
#include "tests/support/chained_ops.h"
#include "tests/support/masked_attention.h"

namespace tfmini::test {
namespace {

class GpuPatterns : public GpuTest, public testing::WithParamInterface<bench::BertSizes> {};

TEST_P(GpuPatterns, ALayerIsSevenStepsThatAgreeWithThePlainKernels) {
  const bench::SeededModel bert = bench::Bert(GetParam());
  const Model model = bert.graph.Load();
  const Ran fused = RunSample(model, bert, OnGpu());
  const Ran plain = RunSample(model, bert, {.device = "cpu", .disable = {"all"}});
  for (size_t i = 0; i < plain.outputs.size(); ++i) EXPECT_EQ(Mismatch(fused.outputs[i], plain.outputs[i], 1e-4), "");
  std::string ops;
  for (const StepInfo& step : fused.steps) {
    if (step.backend == "gpu" && step.op != "Reshape") ops += step.op + " ";
  }
  EXPECT_NE(ops.find("_LayerNorm MatMul _Attention MatMul _LayerNorm MatMul MatMul _LayerNorm"), std::string::npos)
      << ops;
}

INSTANTIATE_TEST_SUITE_P(
    , GpuPatterns,
    testing::Values(
        bench::BertSizes{.tokens = 128, .layers = 2, .hidden = 128, .heads = 2, .vocabulary = 50},
        bench::BertSizes{.batch = 2, .tokens = 19, .layers = 2, .hidden = 1100, .heads = 11, .vocabulary = 50},
        bench::BertSizes{.batch = 2, .tokens = 301, .layers = 2, .hidden = 21, .heads = 3, .vocabulary = 50}));

using GpuChains = GpuTest;

TEST_F(GpuChains, TakeEveryUnaryOpWhoseRecordSaysSo) {
  std::mt19937 random(1);
  const NamedTensors feeds = {{"x", RandomFloats({5, 419}, random)}};
  for (const std::string& op : ChainedUnaryOps()) {
    GraphBuilder graph;
    graph.Add("y", op, {graph.Add("positive", "Abs", {graph.Input("x", DType::kFloat32)})});
    const Ran ran = graph.Run(feeds, {"y"}, OnGpu());
    const Ran plain = graph.Run(feeds, {"y"}, {.device = "cpu", .disable = {"all"}});
    EXPECT_EQ(Mismatch(ran.outputs[0], plain.outputs[0], 1e-5), "") << op;
    ASSERT_EQ(ran.steps.size(), 3) << op;
    EXPECT_EQ(ran.steps[1].op + " on " + ran.steps[1].backend, "_Chain on gpu") << op;
  }
}

using GpuAttention = GpuTest;

TEST_F(GpuAttention, MaskedRowsGiveTheZerosAndNansOfTheParts) {
  for (const MaskedAttention& attention : MaskedAttentions()) {
    EXPECT_EQ(attention.Check(OnGpu(), "gpu"), "") << attention.Name();
  }
}

}  // namespace
}  // namespace tfmini::test

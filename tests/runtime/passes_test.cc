// Each pass against the same graph without it: the answers agree, and the steps show whether it fired.
#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

class Passes : public testing::Test {
 protected:
  Passes() { Feed("x", {2, 4, 4, 3}); }

  std::string Feed(const std::string& name, const Shape& shape) {
    feeds_.emplace_back(name, RandomFloats(shape, random_));
    return graph_.Input(name, kFloat);
  }

  std::string Weights(const Shape& shape) { return graph_.Const(RandomFloats(shape, random_)); }

  std::string Conv(const std::string& name, const std::string& input, const std::string& padding = "SAME") {
    return graph_.Add(name, "Conv2D", {input, Weights({3, 3, 3, 4})},
                      {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String(padding)}});
  }

  std::string BatchNorm(const std::string& name, const std::string& input, bool is_training) {
    const std::string variance = graph_.Const(Floats({0.5, 1, 2, 3}));
    return graph_.Add(name, "FusedBatchNormV3", {input, Weights({4}), Weights({4}), Weights({4}), variance},
                      {{"is_training", Attr::Bool(is_training)}});
  }

  // The ops that run with the pass, sorted, then " | " and the number of steps without it. Chains would hide both.
  std::string Steps(const std::string& pass, const Names& fetches) {
    const Ran on = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = {"chains"}});
    const Ran off = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = {"chains", pass}});
    const Ran plain = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = {"all"}});
    for (size_t i = 0; i < fetches.size(); ++i) {
      EXPECT_EQ(Mismatch(on.outputs[i], off.outputs[i], 1e-5), "") << fetches[i];
      EXPECT_EQ(Mismatch(on.outputs[i], plain.outputs[i], 1e-5), "") << fetches[i];
    }
    Names ops;
    for (const StepInfo& step : on.steps) ops.push_back(step.op);
    std::ranges::sort(ops);
    std::string text;
    for (const std::string& op : ops) text += op + " ";
    return text + "| " + std::to_string(off.steps.size());
  }

  std::mt19937 random_{7};
  GraphBuilder graph_;
  NamedTensors feeds_;
};

TEST_F(Passes, FoldComputesConstantsButNoRandomNumbers) {
  graph_.Add("y", "Mul", {"x", graph_.Add("exp", "Exp", {graph_.Add("neg", "Neg", {Weights({3})})})});
  EXPECT_EQ(Steps("fold", {"y"}), "Mul | 3");
  graph_.Add("noise", "RandomUniform", {graph_.Const(Ints({3}))},
             {{"dtype", Attr::Type(kFloat)}, {"seed", Attr::Int(1)}});
  EXPECT_EQ(Steps("fold", {"noise"}), "RandomUniform | 1");
}

TEST_F(Passes, FoldLeavesFaultsAndFilesToTheRun) {
  graph_.Add("bad", "Reshape", {Weights({3}), graph_.Const(Ints({2}))});
  EXPECT_THAT(RunError(graph_, {}, {"bad"}), Says("node 'bad' (Reshape)"));
  graph_.Add("file", "ReadFile", {graph_.Const(Tensor::Scalar(TestModel("frozen.pb")))});
  EXPECT_THAT(RunError(graph_, {}, {"file"}), Says("may read only"));
}

TEST_F(Passes, FoldDropsABranchThatAConstantRulesOut) {
  graph_.Add("training", "PlaceholderWithDefault", {graph_.Const(Tensor::Scalar(false))},
             {{"shape", Attr::OfShape(Shape())}});
  graph_.Add("fork", "Switch", {"x", "training"});
  graph_.Add("y", "Merge", {graph_.Add("exp", "Exp", {"fork:1"}), graph_.Add("neg", "Neg", {"fork:0"})});
  EXPECT_EQ(Steps("fold", {"y"}), "Neg | 2");
  EXPECT_EQ(Steps("fold", {"y", "y:1"}), "Exp Neg | 2");
  EXPECT_THAT(RunError(graph_, feeds_, {"exp"}), Says("not taken"));
  feeds_.emplace_back("training", Tensor::Scalar(true));
  EXPECT_EQ(Steps("fold", {"y"}), "Exp Neg | 2");
}

TEST_F(Passes, FoldKeepsAConstantInItsBranch) {
  feeds_.emplace_back(graph_.Input("p", DType::kBool), Tensor::Scalar(false));
  graph_.Add("fork", "Switch", {Weights({3}), "p"});
  graph_.Add("y", "Merge", {graph_.Add("exp", "Exp", {"fork:1"}), graph_.Add("neg", "Neg", {"fork:0"})});
  EXPECT_EQ(Steps("fold", {"y", "y:1"}), "| 2");
}

TEST_F(Passes, SimplifyKeepsACheckThatOnlyAControlInputNeeds) {
  graph_.Add("check", "CheckNumerics", {graph_.Add("log", "Log", {"x"})}, {{"message", Attr::String("bad log")}});
  graph_.Add("y", "Identity", {"x", "^" + graph_.Add("group", "NoOp", {"^check"})});
  EXPECT_THAT(RunError(graph_, feeds_, {"y"}), Says("bad log"));
}

TEST_F(Passes, SimplifyOpensTheWayForFusion) {
  graph_.Add("y", "Relu", {graph_.Add("same", "Identity", {Conv("conv", "x")})});
  EXPECT_EQ(Steps("simplify", {"y"}), "Conv2D | 2");
}

TEST_F(Passes, ShareJoinsOnlyEqualPureNodes) {
  const auto leaky = [&](const std::string& name, float alpha) {
    return graph_.Add(name, "LeakyRelu", {"x"}, {{"alpha", Attr::Float(alpha)}});
  };
  EXPECT_EQ(Steps("share", {leaky("a", 0.5), leaky("b", 0.5)}), "LeakyRelu | 2");
  EXPECT_EQ(Steps("share", {"a", leaky("c", 0.25)}), "LeakyRelu LeakyRelu | 2");
  const auto over = [&](const std::string& name, float zero) {
    return graph_.Add(name, "RealDiv", {"x", graph_.Const(Floats({zero}))});
  };
  EXPECT_EQ(Steps("share", {over("up", 0.0F), over("down", -0.0F)}), "RealDiv RealDiv | 2");
  const AttrMap seeded{{"dtype", Attr::Type(kFloat)}, {"seed", Attr::Int(1)}};
  const std::string shape = graph_.Const(Ints({3}));
  for (const char* name : {"r", "s"}) graph_.Add(name, "RandomUniform", {shape}, seeded);
  EXPECT_EQ(Steps("share", {"r", "s"}), "RandomUniform RandomUniform | 2");
}

TEST_F(Passes, FuseTakesBiasNormResidualAndActivation) {
  graph_.Add("bias", "BiasAdd", {Conv("conv", "x"), Weights({4})});
  graph_.Add("scaled", "Mul", {Weights({1, 1, 4}), BatchNorm("norm", "bias", false)});
  graph_.Add("shifted", "Sub", {"scaled", Weights({})});
  graph_.Add("y", "Relu6", {graph_.Add("sum", "AddV2", {Feed("r", {2, 4, 4, 4}), "shifted"})});
  EXPECT_EQ(Steps("fuse", {"y"}), "Conv2D | 7");
  EXPECT_THAT(graph_.Run(feeds_, {"y"}).steps[0].nodes,
              ElementsAre("conv", "bias", "norm", "scaled", "shifted", "sum", "y"));
  EXPECT_EQ(Steps("fuse", {"y", "conv"}), "AddV2 BiasAdd Conv2D FusedBatchNormV3 Mul Relu6 Sub | 7");
}

TEST_F(Passes, FuseLeavesNearMisses) {
  Conv("conv", "x");
  EXPECT_EQ(Steps("fuse", {graph_.Add("rows", "Mul", {"conv", Weights({4, 1})})}), "Conv2D Mul | 2");
  EXPECT_EQ(Steps("fuse", {graph_.Add("deeper", "AddV2", {"conv", Weights({1, 1, 1, 1, 4})})}), "AddV2 Conv2D | 2");
  EXPECT_EQ(Steps("fuse", {graph_.Add("reversed", "Sub", {Weights({4}), "conv"})}), "Conv2D Sub | 2");
  EXPECT_EQ(Steps("fuse", {graph_.Add("twice", "AddV2", {"conv", "conv"})}), "AddV2 Conv2D | 2");
  EXPECT_EQ(Steps("fuse", {BatchNorm("training", "conv", true)}), "Conv2D FusedBatchNormV3 | 2");
  EXPECT_EQ(Steps("fuse", {BatchNorm("norm", "conv", false), "norm:1"}), "Conv2D FusedBatchNormV3 | 2");
  graph_.Add("late", "BiasAdd", {graph_.Add("relu", "Relu", {"conv"}), Weights({4})});
  EXPECT_EQ(Steps("fuse", {"late"}), "BiasAdd Conv2D | 3");
}

TEST_F(Passes, FuseBroadcastsResidualsAndJoinsTwoConvolutions) {
  graph_.Add("wide", "AddV2", {Conv("a", "x"), Feed("r", {3, 1, 1, 1, 1})});
  EXPECT_EQ(Steps("fuse", {"wide"}), "Conv2D | 2");
  graph_.Add("y", "Tanh", {graph_.Add("sum", "AddV2", {"a", Conv("b", "x")})});
  EXPECT_EQ(Steps("fuse", {"y"}), "Conv2D Conv2D | 4");
}

TEST_F(Passes, FuseScalesTransposedWeightsAndNotThoseOfAnotherReader) {
  const std::string weights = Weights({5, 5});
  graph_.Add("a", "MatMul", {Feed("m", {2, 5}), weights}, {{"transpose_b", Attr::Bool(true)}});
  graph_.Add("y", "Mul", {"a", Weights({5})});
  EXPECT_EQ(Steps("fuse", {"y", graph_.Add("b", "MatMul", {"m", weights})}), "MatMul MatMul | 3");
}

TEST_F(Passes, FuseTakesOnlySpatialZeroPaddingBeforeAValidConvolution) {
  const auto padded = [&](const std::string& name, int32_t batch, float value, const std::string& padding) {
    const std::string amounts = graph_.Const(Tensor::From<int32_t>({4, 2}, {batch, 0, 0, 1, 4, 2, 0, 0}));
    return Conv(name, graph_.Add(name + "/pad", "PadV2", {"x", amounts, graph_.Const(Tensor::Scalar(value))}), padding);
  };
  EXPECT_EQ(Steps("fuse", {padded("fits", 0, 0, "VALID")}), "Conv2D | 2");
  EXPECT_EQ(Steps("fuse", {padded("ones", 0, 1, "VALID")}), "Conv2D PadV2 | 2");
  EXPECT_EQ(Steps("fuse", {padded("batch", 1, 0, "VALID")}), "Conv2D PadV2 | 2");
  EXPECT_EQ(Steps("fuse", {padded("same", 0, 0, "SAME")}), "Conv2D PadV2 | 2");
}

TEST_F(Passes, VariablesThatAreOnlyReadBecomeConstants) {
  AddVariable(graph_, "v", true);
  InitializeOnLoad(graph_, "v");
  feeds_.emplace_back(graph_.Input("at", DType::kInt32), Ints({1, 1, 0}));
  graph_.Add("picked", "ResourceGather", {"v", "at"}, {{"dtype", Attr::Type(kFloat)}});
  graph_.Add("shape", "VariableShape", {"v"});
  graph_.Add("ready", "VarIsInitializedOp", {"v"});
  EXPECT_EQ(Steps("variables", {"picked", "shape", "ready", "v/read"}), "GatherV2 | 5");
  graph_.Add("wrong", "ReadVariableOp", {"v"}, {{"dtype", Attr::Type(DType::kInt32)}});
  EXPECT_THAT(RunError(graph_, feeds_, {"wrong"}), Says("holds float32, not int32"));
}

}  // namespace
}  // namespace tfmini::test

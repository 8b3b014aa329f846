// The passes `patterns` and `chains`, each against the same graph with no optimisation.
#include <limits>

#include "bench/models/models.h"
#include "tests/runtime/patterns_testing.h"
#include "tests/support/chained_ops.h"
#include "tests/support/masked_attention.h"

namespace tfmini::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Patterns, TensorFlowsAndKerasSpellingsAreRecognised) {
  const std::vector<NodeDef> cases = ReadSuite(TFMINI_SOURCE_DIR "/tests/data/golden/patterns.pb.gz");
  ASSERT_FALSE(cases.empty());
  for (const NodeDef& test_case : cases) {
    const AttrMap& attrs = test_case.attrs;
    NamedTensors feeds;
    for (const StoredTensor& feed : attrs.Find("feeds")->tensors) {
      feeds.emplace_back(attrs.Strings("feed_names")[feeds.size()], feed.Expand());
    }
    const Model model = Model::FromBytes(attrs.String("graph").data(), attrs.String("graph").size());
    const std::string ops = OpsOf(RunModel(model, feeds, attrs.Strings("fetches"), {.device = "cpu"}).steps);
    if (test_case.op == "DenseOfAnyRank") {
      EXPECT_THAT(ops,
                  testing::MatchesRegex("((Shape|Slice|ConcatV2|Reshape) )*MatMul( (Shape|Slice|ConcatV2|Reshape))*"))
          << test_case.name;
    } else if (test_case.op == "DilatedConvolution") {
      EXPECT_THAT(ops, Not(HasSubstr("SpaceToBatchND"))) << test_case.name;
    } else if (test_case.op == "CausalAttention") {
      EXPECT_THAT(ops, testing::AllOf(HasSubstr("_Attention"), Not(HasSubstr("Band")), Not(HasSubstr("Cumsum")),
                                      Not(HasSubstr("*"))))
          << test_case.name;
    } else {
      EXPECT_THAT(ops, testing::AllOf(HasSubstr("_" + test_case.op), Not(HasSubstr("*")))) << test_case.name;
    }
  }
}

TEST_F(Patterns, BertLayersTakeNineSteps) {
  const auto steps = [](int32_t layers) {
    const bench::SeededModel bert =
        bench::Bert({.tokens = 8, .layers = layers, .hidden = 24, .heads = 3, .vocabulary = 50});
    return RunModel(bert.graph.Load(), bert.feeds, bert.fetches, {.device = "cpu"}).steps;
  };
  const std::vector<StepInfo> two = steps(2);
  EXPECT_EQ(std::ssize(two) - CountOps(two, "Reshape"), std::ssize(steps(1)) - CountOps(steps(1), "Reshape") + 9);
  EXPECT_THAT(OpsOf(two), Not(HasSubstr("*")));
}

TEST_F(Patterns, ActivationsNeedTheirConstantsAndOneArgument) {
  const std::string x = Feed(RandomFloats({5, 7}, random_, -5, 5));
  EXPECT_EQ(Steps({HardSwish(x)}), "_HardSwish");
  EXPECT_EQ(Steps({HardSwish(x)}, {"patterns", "chains"}), "AddV2 Relu6 RealDiv Mul");
  EXPECT_EQ(Steps({HardSwish(x, 3.001F)}), "AddV2 Relu6 RealDiv Mul");
  const std::string gate = Op("Sigmoid", {x});
  EXPECT_EQ(Steps({Op("Mul", {gate, Feed({5, 7})})}), "Sigmoid Mul");
  EXPECT_EQ(Steps({Op("Mul", {gate, x}), gate}), "Sigmoid Mul");
  const std::string deeper = Op("Mul", {x, graph_.Const(Tensor::From<float>({1, 1, 1}, {1}))});
  EXPECT_EQ(Steps({Op("Mul", {gate, deeper})}), "Sigmoid Mul Mul");
}

TEST_F(Patterns, ActivationsJoinTheEpilogueOfEveryBackEnd) {
  const std::string y = Op("BiasAdd", {Op("BatchMatMulV2", {Feed({3, 11, 40}), Weights({40, 37})}), Weights({37})});
  const std::string half = Op("Mul", {y, Number(0.5)});
  const auto gelu = [&](const std::string& curve) { return Op("Mul", {half, Op("AddV2", {curve, Number(1)})}); };
  const std::string cubic = Op("AddV2", {y, Op("Mul", {Op("Mul", {y, Op("Square", {y})}), Number(0.044715F)})});
  for (const std::string& result :
       {HardSwish(y), Op("Mul", {y, Op("Sigmoid", {y})}), gelu(Op("Erf", {Op("Mul", {y, Number(0.70710678F)})})),
        gelu(Op("Tanh", {Op("Mul", {cubic, Number(0.79788456F)})}))}) {
    EXPECT_EQ(Steps({result}, {}), "MatMul");
    EXPECT_EQ(Steps({result}, {"tuned"}), HasMkl() ? "MatMul" : "MatMul*");
    EXPECT_EQ(Steps({result}, {"tuned", "mkl"}), "MatMul*");
  }
}

TEST_F(Patterns, TensordotKeepsReshapesThatMoveRows) {
  const std::string x = Feed({2, 3, 4}, Shape{-1, 3, 4});
  const auto dense = [&](const std::vector<int32_t>& shape) {
    const std::string product = Op("MatMul", {Op("Reshape", {x, List({-1, 4})}), Weights({4, 6})});
    return Op("Relu", {Op("AddV2", {Op("Reshape", {product, List(shape)}), Weights({shape.back()})})});
  };
  EXPECT_EQ(Steps({dense({-1, 3, 6})}), "MatMul");
  EXPECT_EQ(Steps({dense({3, -1, 6})}), "Reshape MatMul Reshape");
  EXPECT_EQ(Steps({dense({-1, 2, 3})}), "Reshape MatMul Reshape AddV2 Relu");
}

TEST_F(Patterns, LayerNormTakesOnlyTheLastAxes) {
  const std::string x = Feed({3, 5, 37}, Shape{-1, 5, 37});
  EXPECT_EQ(Steps({LayerNorm(x, {2}, {37})}), "_LayerNorm");
  EXPECT_EQ(Steps({LayerNorm(x, {-1, 1}, {1, 5, 37})}), "_LayerNorm");
  EXPECT_EQ(Steps({LayerNorm(x, {1, 2}, {5, 1})}), "_LayerNorm Mul");
  EXPECT_EQ(Steps({LayerNorm(x, {2}, {5, 37})}), "_LayerNorm Mul");
  EXPECT_THAT(Steps({LayerNorm(x, {1}, {37})}), Not(HasSubstr("_LayerNorm")));
  const std::string y = LayerNorm(x, {2}, {37});
  EXPECT_THAT(Steps({y, mean_}), Not(HasSubstr("_LayerNorm")));
}

TEST_F(Patterns, LayerNormLeavesOddShapesToItsParts) {
  const std::string y = LayerNorm(Feed({200, 300}), {-1}, {300});
  EXPECT_EQ(Steps({y}), "_LayerNorm");
  for (const Shape& shape : {Shape{4, 1}, Shape{0, 300}}) {
    feeds_[0].second = RandomFloats(shape, random_);
    EXPECT_EQ(Steps({y}), "_LayerNorm*");
  }
  feeds_[0].second = RandomFloats({4, 5}, random_);
  EXPECT_THAT(RunError(graph_, feeds_, {y}), Says("node '" + y + "' (Mul)"));
}

TEST_F(Patterns, LayerNormKeepsItsDigitsFarFromZero) {
  const std::string y = LayerNorm(Feed(Floats({4096, 4097, 4098, 4099, 4096, 4097, 4098, 4099})), {-1}, {8});
  EXPECT_EQ(Steps({y}), "_LayerNorm");
}

TEST_F(Patterns, AttentionBroadcastsAsItsPartsDo) {
  const Names x = {Feed({1}), Feed({1}), Feed({1}), Feed({1})};
  const std::string y = Attention(x[0], x[1], x[2], x[3]);
  const auto steps = [&](const std::vector<Shape>& shapes) {
    for (size_t i = 0; i < shapes.size(); ++i) feeds_[i].second = RandomFloats(shapes[i], random_);
    return Steps({y});
  };
  EXPECT_EQ(steps({{2, 3, 101, 20}, {2, 3, 131, 20}, {2, 3, 131, 70}, {2, 1, 1, 131}}), "_Attention");
  EXPECT_EQ(steps({{2, 3, 5, 4}, {2, 1, 7, 4}, {1, 7, 6}, {5, 1}}), "_Attention");
  EXPECT_EQ(steps({{1, 4}, {1, 4}, {3, 9, 1}, {2, 1, 6, 9}}), "_Attention");
  EXPECT_EQ(steps({{1, 1}, {1, 1}, {1, 1}, {}}), "_Attention");
  EXPECT_EQ(steps({{2, 0, 4}, {2, 7, 4}, {2, 7, 6}, {}}), "_Attention*");
  feeds_[2].second = RandomFloats({2, 8, 6}, random_);
  EXPECT_THAT(RunError(graph_, feeds_, {y}), Says("node '" + y + "' (BatchMatMulV2)"));
}

TEST_F(Patterns, AttentionGivesNanForAQueryThatSeesNoKey) {
  constexpr float kHidden = -std::numeric_limits<float>::infinity();
  const std::string mask = Feed(Tensor::From<float>({2, 2}, {kHidden, kHidden, kHidden, 0}));
  EXPECT_EQ(Steps({Attention(Feed({2, 3}), Feed({2, 3}), Feed({2, 3}), mask)}), "_Attention");
}

TEST(MaskedAttentions, GiveTheZerosAndNansOfTheirParts) {
  for (const MaskedAttention& attention : MaskedAttentions()) {
    EXPECT_EQ(attention.Check({.device = "cpu"}, "cpu"), "") << attention.Name();
  }
}

TEST_F(Patterns, AttentionReadsPiecesAndLeavesWhatOthersNeed) {
  const std::string all =
      Op("Transpose", {Op("Reshape", {Feed({10, 24}), List({2, 5, 3, 2, 4})}), List({2, 0, 3, 1, 4})});
  const std::string pieces = Op("Unpack", {all}, {{"num", Attr::Int(3)}});
  const std::string y =
      Op("Transpose", {Attention(pieces, pieces + ":1", pieces + ":2", Weights({5, 5})), List({3, 2, 0, 1})});
  EXPECT_EQ(Steps({y}), "_Attention");
  EXPECT_EQ(Steps({y, pieces + ":1"}), "Reshape Transpose Unpack _Attention");
  EXPECT_THAT(Steps({y, weights_}), Not(HasSubstr("_Attention")));
  const std::string across = Op("BatchMatMulV2", {weights_, pieces + ":2"}, {{"adj_x", Attr::Bool(true)}});
  EXPECT_THAT(Steps({across}), Not(HasSubstr("_Attention")));
}

TEST_F(Patterns, ChainsBroadcastEveryWay) {
  const std::string small = Op("Sigmoid", {Op("Sub", {Feed({1}), Feed({1})})});
  const std::string sum = Op("AddV2", {Feed({1}), small});
  const std::string y = Op("Maximum", {Op("Mul", {Op("Neg", {sum}), Op("Sub", {Number(2), sum})}), small});
  const std::vector<std::vector<Shape>> cases = {{{}, {}, {}},
                                                 {{3}, {}, {343, 3}},
                                                 {{3}, {3}, {20000, 3}},
                                                 {{9000, 1}, {1}, {9000, 5}},
                                                 {{1500}, {1}, {9, 1500}},
                                                 {{50, 1, 1}, {1, 70}, {50, 9, 1}},
                                                 {{7, 1, 3, 1}, {2}, {7, 90, 3, 2}},
                                                 {{3}, {1}, {0, 3}}};
  for (const std::vector<Shape>& shapes : cases) {
    for (size_t i = 0; i < shapes.size(); ++i) feeds_[i].second = RandomFloats(shapes[i], random_);
    EXPECT_EQ(Steps({y}, {}), "_Chain") << shapes[2].ToString();
  }
  EXPECT_EQ(Steps({y, sum}, {}), "_Chain AddV2 _Chain");
}

TEST_F(Patterns, EveryUnaryOpWhoseRecordSaysSoFoldsAndJoinsAChain) {
  const std::string x = Op("Abs", {Feed({5, 419})});
  ASSERT_FALSE(ChainedUnaryOps().empty());
  for (const std::string& op : ChainedUnaryOps()) {
    EXPECT_EQ(Steps({Op(op, {x})}, {}), "_Chain") << op;
    EXPECT_EQ(Steps({Op(op, {Number(0.5)})}, {}), "") << op;
  }
}

TEST_F(Patterns, ChainsNameTheNodeThatFails) {
  const std::string biased = Op("BiasAdd", {Op("Exp", {Feed({2, 3})}), Feed({3})});
  const std::string y = Op("Tanh", {biased});
  EXPECT_EQ(Steps({y}, {}), "_Chain");
  feeds_[1].second = Floats({1});
  EXPECT_THAT(RunError(graph_, feeds_, {y}), Says("node '" + biased + "' (BiasAdd): the bias has shape [1]"));
}

TEST_F(Patterns, LongChainsAreCut) {
  std::string y = Feed({3, 5});
  for (int i = 0; i < 14; ++i) y = Op("Tanh", {Op("Sub", {y, Feed({5})})});
  EXPECT_EQ(Steps({y}, {}), "_Chain _Chain");
}

TEST_F(Patterns, FusedStepsStayInTheirLoopAndBranch) {
  const std::string count = Feed(Tensor::Scalar(3));
  const std::string y = Repeat(graph_, "loop", count, Feed({4, 6}), [&](const std::string& x) {
    const auto invariant = [&](const std::string& value) { return Enter(graph_, "loop", value, true); };
    const std::string mixed = Op(
        "BatchMatMulV2", {Op("Softmax", {Op("BatchMatMulV2", {x, invariant(Feed({6, 5}))})}), invariant(Feed({5, 6}))});
    return Op("Abs", {Op("Sub", {Op("Mul", {mixed, Op("Sigmoid", {mixed})}), invariant(Number(2))})});
  });
  EXPECT_THAT(Steps({y}, {}), HasSubstr("_Attention _Chain"));

  // Nothing but its constant puts this chain in the branch.
  const std::string fork = Op("Switch", {Number(2), Feed(Tensor::Scalar(false))});
  const std::string taken = Op("Exp", {Op("Mul", {y, fork + ":1"})});
  EXPECT_THAT(RunError(graph_, feeds_, {taken}), Says("not taken"));
}

TEST_F(Patterns, OpsThatJaxSpellsOutAreRejoined) {
  const std::string x = Feed({3, 8}, Shape{-1, 8});
  const auto kept = [&](const std::string& reduced) {
    return Op("ExpandDims", {reduced, graph_.Const(Tensor::Scalar(1))});
  };
  const std::string exp =
      Op("Exp", {Op("Sub", {x, kept(Op("Maximum", {Number(-INFINITY), Op("Max", {x, List({1})})}))})});
  const std::string softmax = Op("RealDiv", {exp, kept(Op("Sum", {exp, List({1})}))});
  EXPECT_EQ(Steps({softmax}), "Softmax");
  EXPECT_THAT(Steps({softmax, exp}), testing::Not(testing::HasSubstr("Softmax")));
  EXPECT_EQ(Steps({Op("RealDiv", {kept(Op("Sum", {x, List({-1})})), Number(8)})}), "Mean");
  EXPECT_EQ(Steps({Op("RealDiv", {kept(Op("Sum", {x, List({0})})), Number(8)})}), "Sum ExpandDims RealDiv");
  EXPECT_EQ(Steps({Op("Minimum", {Number(6), Op("Relu", {Op("Mul", {x, Number(9)})})})}), "Mul Relu6");
  EXPECT_EQ(Steps({Op("Minimum", {Op("Relu", {x}), Number(0.5)})}), "Relu Minimum");
}

}  // namespace
}  // namespace tfmini::test

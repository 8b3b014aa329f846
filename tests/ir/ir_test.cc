#include <gmock/gmock.h>

#include <fstream>
#include <regex>

#include "ir/body.h"
#include "ir/infer.h"
#include "ir/printer.h"
#include "ir/rewriter.h"
#include "ir/verifier.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Dim, FollowsArithmeticOnSymbols) {
  const Dim batch = Dim::Of(1);
  const Dim length = Dim::Of(2);
  EXPECT_EQ((batch * 6 * length).ToString(), "6*s1*s2");
  EXPECT_TRUE(AreSame(batch * length * 6 / 3, length * 2 * batch));
  EXPECT_TRUE(AreSame(length + 2 - 2, length));
  EXPECT_EQ((length + 3 - length).number(), 3);
  EXPECT_EQ((batch * 0).number(), 0);
  EXPECT_FALSE(AreSame(batch, length));
  EXPECT_FALSE(AreSame(Dim(), Dim()));
}

TEST(Dim, IsUnknownWhereItCannotBeExact) {
  const Dim n = Dim::Of(1);
  for (const Dim& dim : {n + Dim::Of(2), n * 3 / 2, (n * 2 + 1) / 2, n / 0, n / Dim::Of(1), (n + 1) * n, n * n * n * n,
                         Dim(INT64_MAX) + 1, n * INT64_MAX * 2, (n - 1).AsSize(), Dim() * 0}) {
    EXPECT_FALSE(dim.is_known()) << dim.ToString();
  }
}

TEST(OpRecords, ExistForEveryKernelAndEveryId) {
  for (const std::string& name : BuiltInKernels().Ops()) EXPECT_NO_THROW(OpOf(OpId(name))) << name;
  std::ifstream header(TFMINI_SOURCE_DIR "/registry/ops/ids.h");
  std::set<uint64_t> hashes;
  std::smatch match;
  for (std::string line; std::getline(header, line);) {
    if (!std::regex_search(line, match, std::regex(R"re(\("(\w+)"\))re"))) continue;
    const std::string name = match[1];
    EXPECT_NO_THROW(OpOf(OpId(name))) << name;
    EXPECT_TRUE(hashes.insert(OpId(name).hash).second) << name;
  }
  EXPECT_GT(hashes.size(), 100);
}

TEST(OpRecords, AreNotForAFileOrAPlugInToClaim) {
  EXPECT_TRUE(OpNamed("Relu") == op::kRelu);
  EXPECT_FALSE(OpNamed("_Chain") == op::kChain);
  EXPECT_TRUE(BuiltInKernels().Find(OpNamed("_Chain")).empty());
  const Op replaced("Relu", Op::Owner::kPlugin);
  EXPECT_FALSE(replaced == op::kRelu || replaced == OpNamed("Relu") || replaced->Has(kChains));
}

// A feed, a predicate, and a constant that lives only in the predicate's true branch.
class SmallGraph : public testing::Test {
 protected:
  Edge Feed(const std::string& name, DType dtype, const Shape& shape) {
    graph_.feeds.push_back(graph_.Add({name, OpOf(op::kFeed), {}, {}, {{"shape", Attr::OfShape(shape)}}, {dtype}}));
    return {graph_.feeds.back(), 0};
  }
  Edge Add(const std::string& name, OpId op, std::vector<Edge> inputs, std::vector<DType> types = {DType::kFloat32}) {
    return {graph_.Add({name, OpOf(op), std::move(inputs), {}, {}, std::move(types)}), 0};
  }
  void Fetch(Edge edge) {
    graph_.fetches = {edge};
    InferFacts(graph_);
  }

  Graph graph_;
  Edge x_ = Feed("x", DType::kFloat32, {-1, 4});
  Edge p_ = Feed("p", DType::kBool, {});
  Edge taken_ = {Add("fork", op::kSwitch, {p_, p_}, {DType::kBool, DType::kBool}).node, 1};
  Edge two_ = graph_.AddConst("two", Tensor::Scalar(2.0F), {taken_});
};

TEST_F(SmallGraph, AReplacementStaysInTheBranchOfAConstantThatItNoLongerReads) {
  const Edge y = Add("y", op::kPow, {x_, two_});
  Fetch(y);
  Rewriter rewriter(graph_);
  rewriter.Replace(y.node, {.op = OpOf(op::kSquare), .inputs = {x_}});
  EXPECT_TRUE(rewriter.Commit());
  EXPECT_FALSE(rewriter.Commit());
  Verify(graph_);
  EXPECT_THAT(ToText(graph_), HasSubstr("%3 = Square(%0) after %2:1 -> float32[s1,4]  # y\nfetch %3\n"));
}

TEST_F(SmallGraph, AReplacementWaitsForWhatItDropsButNotForShapeArithmetic) {
  const Edge other = Add("other", op::kNeg, {x_});
  const Edge y = Add("y", op::kReshape, {x_, Add("shape", op::kShape, {other}, {DType::kInt32})});
  Fetch(y);
  Rewriter rewriter(graph_);
  rewriter.Forward(y.node, x_);
  EXPECT_THAT(graph_[y.node].after, ElementsAre(other));
}

TEST_F(SmallGraph, AFusedNodeKeepsItsBodyAndItsFacts) {
  const Edge doubled = Add("doubled", op::kMul, {x_, two_});
  const Edge y = Add("y", op::kTanh, {doubled});
  Fetch(y);
  Rewriter rewriter(graph_);
  rewriter.Fuse({doubled.node, y.node}, {.op = OpOf(op::kChain)});
  rewriter.Commit();
  InferFacts(graph_);
  Verify(graph_);
  EXPECT_THAT(ToText(graph_), HasSubstr("%3 = _Chain(%0) after %2:1 -> float32[s1,4]  # doubled\n"
                                        "    $0 = Const() -> float32 = 2\n"
                                        "    $1 = Mul(input 0, $0) -> float32  # doubled\n"
                                        "    $2 = Tanh($1) -> float32  # y\n"));
  EXPECT_THAT(graph_[3].absorbed, ElementsAre("y"));
}

TEST_F(SmallGraph, TheVerifierNamesWhatIsWrong) {
  const Edge y = Add("y", op::kIdentity, {x_});
  Fetch(y);
  const Node sound = graph_[y.node];
  const auto fault = [&](const auto& spoil) {
    spoil(graph_[y.node] = sound);
    return ErrorOf([&] { Verify(graph_); });
  };
  EXPECT_EQ(fault([](Node&) {}), "no error");
  EXPECT_THAT(fault([](Node& node) { node.inputs[0].port = 1; }),
              HasSubstr("'y' (Identity) reads an output that does not exist"));
  EXPECT_THAT(fault([&](Node& node) { node.inputs[0] = y; }), HasSubstr("comes before its input"));
  EXPECT_THAT(fault([](Node& node) { node.types = {DType::kFloat16}; }), HasSubstr("changes the type"));
  EXPECT_THAT(fault([](Node& node) { node.facts[0].shape = Dims{1, 5}; }), HasSubstr("said to have shape [1,5]"));
  EXPECT_THAT(fault([](Node& node) { node.body = std::make_shared<Body>(); }),
              HasSubstr("other outputs than its body"));
  EXPECT_THAT(fault([](Node& node) { node.op = OpOf(op::kExit); }), HasSubstr("is in none"));
}

TEST_F(SmallGraph, ANameCannotForgeALineOfTheText) {
  Fetch(Add("a\n%9 = \x1b[2J", op::kNeg, {x_}));
  EXPECT_THAT(ToText(graph_), HasSubstr(R"(# a\n%9 = \x1b[2J)"));
}

}  // namespace
}  // namespace tfmini::test

// The public API, and the state that a session keeps.

#include <thread>

#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

// y = -x + [1,2]
GraphBuilder SmallGraph() {
  GraphBuilder graph;
  graph.Add("negated", "Neg", {graph.Input("x", kFloat, Shape{-1})});
  graph.Add("y", "AddV2", {"negated", graph.Const(Floats({1, 2}), "offset")});
  graph.Add("alias", "Identity", {"x"});
  return graph;
}

GraphBuilder LargeProduct() {
  std::mt19937 random(1);
  GraphBuilder graph;
  graph.Add("product", "MatMul", {graph.Input("x", kFloat), graph.Const(RandomFloats({256, 256}, random))});
  graph.Add("y", "Exp", {"product"});
  return graph;
}

TEST(Model, LoadsFromAPathAndFromBytesThatThenGo) {
  EXPECT_THAT(Affine(Model::Load(TestModel("frozen.pb"))), IsAffine());
  std::string bytes = ReadBytes(TestModel("frozen.pb"));
  const Model model = Model::FromBytes(bytes.data(), bytes.size());
  std::ranges::fill(bytes, '\0');
  EXPECT_THAT(Affine(model), IsAffine());
}

TEST(Model, SuggestsNamesForAMisspeltOne) {
  const Model model = SmallGraph().Load();
  EXPECT_THAT(ErrorOf([&] { model.Describe("negaetd"); }), Says("did you mean 'negated'"));
  EXPECT_THAT(ErrorOf([&] { model.Describe("import/offset:0"); }), Says("did you mean 'offset'"));
  EXPECT_THAT(ErrorOf([&] { model.Describe("x:1"); }), Says("no tensor 'x:1'", "'x:0'"));
}

TEST(Session, NamesEveryMissingFeedWithItsTypeAndShape) {
  GraphBuilder graph = SmallGraph();
  graph.Add("z", "Tile", {"y", graph.Input("times", DType::kInt64, Shape{1})});
  EXPECT_THAT(RunError(graph, {}, {"z"}), Says("'x' (float32 [?])", "'times' (int64 [1])"));
}

TEST(Session, FeedsAnyTensorAndConvertsValuesThatFit) {
  const GraphBuilder graph = SmallGraph();
  EXPECT_THAT(Values(graph.Run({{"negated", Ints({5, 6})}}, {"y"}).outputs[0]), ElementsAre(6, 8));
  EXPECT_THAT(Values(graph.Run({{"x", Floats({1})}, {"offset", Floats({9})}}, {"y"}).outputs[0]), ElementsAre(8));
  EXPECT_THAT(RunError(graph, {{"x", Tensor::From<double>({1}, {1e60})}}, {"y"}), Says("input 'x'", "does not fit"));
  EXPECT_THAT(RunError(graph, {{"x", Tensor(kFloat, {1, 2})}}, {"y"}), Says("takes float32 [?]", "[1,2]"));
  EXPECT_THAT(RunError(graph, {{"x", Floats({1})}, {"x:0", Floats({1})}}, {"y"}), Says("fed twice"));
  EXPECT_THAT(RunError(graph, {{"x", Tensor()}}, {"y"}), Says("no value"));
}

TEST(Session, RefusesBadOptions) {
  const Model model = SmallGraph().Load();
  EXPECT_THAT(ErrorOf([&] { Session(model, {.device = "tpu"}); }), Says("'tpu'"));
  EXPECT_THAT(ErrorOf([&] { Session(model, {.threads = -1}); }), Says("threads", "-1"));
  EXPECT_THAT(ErrorOf([&] { Session(model, {.disable = {"fusing"}}); }), Says("'fusing'", "fuse"));
}

TEST(Call, OutlivesItsSessionAndItsErrors) {
  Call call = Session(SmallGraph().Load()).Prepare({"x"}, {"y"});
  EXPECT_THAT(ErrorOf([&] { call.Run({Floats({1, 2, 3})}); }), Says("node 'y' (AddV2)", "[3]", "[2]"));
  EXPECT_THAT(ErrorOf([&] { call.Run({}); }), Says("1 feeds", "given 0"));
  EXPECT_THAT(Values(call.Run({Floats({3, 5})})[0]), ElementsAre(-2, -3));
  EXPECT_EQ(call.Profile({Floats({3, 5})}).size(), call.Explain().size());
}

TEST(Call, TakesOtherShapesFromRunToRun) {
  Call call = Session(SmallGraph().Load()).Prepare({"x"}, {"negated"});
  std::vector<Tensor> results;
  for (const size_t size : {3, 0, 500'000, 1, 3}) {
    call.Run({Floats(std::vector<float>(size, 2))}, results);
    EXPECT_TRUE(Values(results[0]) == std::vector<float>(size, -2)) << size;
  }
}

TEST(Call, WritesIntoBorrowedBuffers) {
  Call call = Session(SmallGraph().Load()).Prepare({"x"}, {"y"});
  float buffer[2] = {};
  std::vector<Tensor> results = {Tensor::Borrow(kFloat, {2}, buffer)};
  call.Run({Floats({3, 5})}, results);
  EXPECT_THAT(buffer, ElementsAre(-2, -3));
  results = {Tensor::Borrow(kFloat, {1}, buffer)};
  EXPECT_THAT(ErrorOf([&] { call.Run({Floats({3, 5})}, results); }), Says("float32 [2]", "buffer is float32 [1]"));
}

// As when a recurrent state and its previous value live in the caller's two buffers.
TEST(Call, MayWriteAResultOverAFeedThatIsAnotherResult) {
  Call call = Session(SmallGraph().Load()).Prepare({"x"}, {"negated", "alias"});
  float state[2] = {3, 5};
  std::vector<Tensor> results = {Tensor::Borrow(kFloat, {2}, state), Tensor()};
  call.Run({Tensor::Borrow(kFloat, {2}, state)}, results);
  EXPECT_THAT(state, ElementsAre(-3, -5));
  EXPECT_THAT(Values(results[1]), ElementsAre(3, 5));
}

TEST(Call, ReusesAResultOnlyIfNothingSharesIt) {
  Call call = Session(SmallGraph().Load()).Prepare({"x"}, {"y"});
  std::vector<Tensor> results = call.Run({Floats({0, 0})});
  const void* memory = results[0].raw_data();
  call.Run({Floats({1, 1})}, results);
  EXPECT_EQ(results[0].raw_data(), memory);
  const Tensor kept = results[0];
  call.Run({Floats({7, 7})}, results);
  EXPECT_THAT(Values(kept), ElementsAre(0, 1));
}

TEST(Call, LeavesFeedsAloneAndGivesResultsOfTheirOwn) {
  Call call = Session(SmallGraph().Load()).Prepare({"x"}, {"y", "y", "alias", "offset"});
  float memory[2] = {3, 5};
  for (const Tensor& feed : {Floats({3, 5}), Tensor::Borrow(kFloat, {2}, memory)}) {
    std::vector<Tensor> results = call.Run({feed});
    for (const int i : {0, 2}) results[i].data<float>()[0] = 99;
    EXPECT_THAT(Values(results[1]), ElementsAre(-2, -3));
    EXPECT_THAT(Values(results[3]), ElementsAre(1, 2));
    EXPECT_THAT(Values(feed), ElementsAre(3, 5));
    results[3].data<float>()[0] = 99;
  }
}

TEST(Session, WarnsOnceOfAnUnknownAttrAndRefusesItIfStrict) {
  GraphBuilder graph = SmallGraph();
  graph.Add("a", "Neg", {"x"}, {{"novel", Attr::Int(1)}});
  graph.Add("b", "Neg", {"a"}, {{"novel", Attr::Int(1)}});
  Session session(graph.Load());
  for (int run = 0; run < 2; ++run) session.Run({{"x", Floats({1})}}, {"b"});
  const std::vector<Message> messages = session.TakeMessages();
  ASSERT_EQ(messages.size(), 1);
  EXPECT_THAT(messages[0].text, Says("'a'", "'novel'"));
  Session strict(graph.Load({.strict = true}));
  EXPECT_THAT(ErrorOf([&] { strict.Run({{"x", Floats({1})}}, {"b"}); }), Says("'a'", "'novel'", "strict"));
  EXPECT_THAT(Values(strict.Run({{"x", Floats({1})}}, {"y"})[0]), ElementsAre(0, 1));
}

TEST(Session, FailsOnlyTheRunsThatNeedAnUnknownOp) {
  GraphBuilder graph = SmallGraph();
  graph.Add("z", "Square", {graph.Add("warp", "Mystery", {"x"})}, {{"T", Attr::Type(kFloat)}});
  EXPECT_THAT(RunError(graph, {{"x", Floats({1})}}, {"z"}), Says("'warp'", "Mystery"));
  EXPECT_THAT(Values(graph.Run({{"warp", Ints({3})}}, {"z"}).outputs[0]), ElementsAre(9));
}

TEST(Session, RunsBesideOthersOfTheSameModel) {
  const Model model = LargeProduct().Load();
  std::mt19937 random(2);
  std::vector<Tensor> inputs;
  for (int64_t rows = 1; rows <= 4; ++rows) inputs.push_back(RandomFloats({rows, 256}, random));
  std::vector<Tensor> results(inputs.size());
  std::vector<std::jthread> threads;
  threads.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    threads.emplace_back([&, i] {
      Session session = OneThread(model);
      for (int run = 0; run < 20; ++run) results[i] = session.Run({{"x", inputs[i]}}, {"y"})[0];
    });
  }
  threads.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    EXPECT_TRUE(AreIdentical(results[i], OneThread(model).Run({{"x", inputs[i]}}, {"y"})[0])) << i;
  }
}

// The parameter tells resource variables from reference variables.
class Variables : public testing::TestWithParam<bool> {
 protected:
  Variables() {
    graph_.Input("x", kFloat);
    AddVariable(graph_, "v", GetParam());
    graph_.Add("y", "Mul", {"v/read", "x"});
  }

  Model Initialized() {
    InitializeOnLoad(graph_, "v");
    return graph_.Load();
  }

  static std::vector<float> Read(Session& session) { return Values(session.Run({}, {"v/read"})[0]); }

  GraphBuilder graph_;
};

TEST_P(Variables, HaveNoValueUntilATargetAssignsOne) {
  Session session(graph_.Load());
  EXPECT_THAT(ErrorOf([&] { Read(session); }), Says("variable 'v' has no value"));
  EXPECT_TRUE(session.Run({}, {}, {"v/init"}).empty());
  EXPECT_THAT(Read(session), ElementsAre(1, 2));
}

TEST_P(Variables, ThatAreWrittenBelongToTheSession) {
  const Model model = Initialized();
  Session writer(model);
  Session earlier(model);
  for (int run = 0; run < 2; ++run) writer.Run({{"x", Floats({10, 20})}}, {}, {"v/add"});
  Session later(model);
  EXPECT_THAT(Read(writer), ElementsAre(21, 42));
  EXPECT_THAT(Read(earlier), ElementsAre(1, 2));
  EXPECT_THAT(Read(later), ElementsAre(1, 2));
  writer.Run({}, {}, {"v/init"});
  EXPECT_THAT(Read(writer), ElementsAre(1, 2));
}

TEST_P(Variables, AreConstantsForAPreparedCallUntilTheyAreWritten) {
  Session session(Initialized());
  Call call = session.Prepare({"x"}, {"y"});
  EXPECT_EQ(CountOps(call.Explain(), "ReadVariableOp"), 0);
  EXPECT_THAT(Values(call.Run({Floats({3})})[0]), ElementsAre(3, 6));
  session.Run({{"x", Floats({10, 20})}}, {}, {"v/set"});
  EXPECT_THAT(Values(call.Run({Floats({3})})[0]), ElementsAre(30, 60));
  EXPECT_EQ(CountOps(call.Explain(), "ReadVariableOp"), 1);
}

TEST_P(Variables, ShareNoMemoryWithFeedsOrResults) {
  float memory[2] = {10, 20};
  for (Tensor feed : {Floats({10, 20}), Tensor::Borrow(kFloat, {2}, memory)}) {
    Session session(graph_.Load());
    session.Run({{"x", feed}}, {}, {"v/set"});
    feed.data<float>()[0] = 99;
    session.Run({}, {"v/read"})[0].data<float>()[1] = 99;
    EXPECT_THAT(Read(session), ElementsAre(10, 20));
  }
}

TEST_P(Variables, AreWrittenInEachIterationOfALoop) {
  Repeat(graph_, "loop", graph_.Const(Tensor::Scalar(3)), "x", [&](const std::string& value) {
    const std::string inside = Enter(graph_, "loop", "v", true);
    if (!GetParam()) graph_.def.nodes.back().op = "RefEnter";
    graph_.Add("bump", GetParam() ? "AssignAddVariableOp" : "AssignAdd", {inside, value});
    return graph_.Add("kept", "Identity", {value, "^bump"});
  });
  Session session(Initialized());
  session.Run({{"x", Floats({10, 20})}}, {"loop/exit"});
  EXPECT_THAT(Read(session), ElementsAre(31, 62));
}

INSTANTIATE_TEST_SUITE_P(BothKinds, Variables, testing::Bool());

}  // namespace
}  // namespace tfmini::test

#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

// The values of all fetches in a row, which must be the same with every optimisation and with none.
std::vector<float> Answers(const GraphBuilder& graph, const NamedTensors& feeds, const Names& fetches) {
  std::vector<float> answers[2];
  for (const bool plain : {false, true}) {
    for (const Tensor& output : graph.Run(feeds, fetches, {.disable = plain ? Names{"all"} : Names{}}).outputs) {
      for (const float value : Values(output)) answers[plain ? 1 : 0].push_back(value);
    }
  }
  EXPECT_EQ(answers[0], answers[1]);
  return answers[0];
}

class ControlFlow : public testing::Test {
 protected:
  ControlFlow() {
    graph_.Input("x", kFloat);
    graph_.Input("n", DType::kInt32);
    graph_.Input("p", DType::kBool);
    graph_.Input("q", DType::kBool);
    graph_.Add("fork", "Switch", {"x", "p"});
  }

  static NamedTensors Feeds(int32_t n, bool p = true, bool q = true) {
    return {{"x", Floats({3})}, {"n", Tensor::Scalar(n)}, {"p", Tensor::Scalar(p)}, {"q", Tensor::Scalar(q)}};
  }

  std::string Doubling(const std::string& loop, const std::string& count, const std::string& start) {
    return Repeat(graph_, loop, count, start, [&](const std::string& value) {
      return graph_.Add(loop + "/sum", "AddV2", {value, value});
    });
  }

  NodeDef& Def(const std::string& name) { return *std::ranges::find(graph_.def.nodes, name, &NodeDef::name); }

  // A function of one float, which applies `op` to it.
  void AddFunction(const std::string& name, const std::string& op) {
    graph_.def.functions[name] = {
        .signature = {.name = name, .inputs = {{"a", kFloat}}, .outputs = {{"y", kFloat}}},
        .nodes = {{"body", op, {"a"}}},
        .results = {{"y", "body:y:0"}},
    };
  }

  GraphBuilder graph_;
};

TEST_F(ControlFlow, NestedLoopsRunAnyNumberOfTimes) {
  Repeat(graph_, "outer", "n", "x",
         [&](const std::string& value) { return Doubling("inner", Enter(graph_, "outer", "n", true), value); });
  EXPECT_THAT(Answers(graph_, Feeds(0), {"outer/exit"}), ElementsAre(3));
  EXPECT_THAT(Answers(graph_, Feeds(3), {"outer/exit"}), ElementsAre(3 * 512));
  EXPECT_EQ(graph_.Run(Feeds(1), {"outer/exit"}).StepOf("inner/sum").loop_depth, 2);
}

TEST_F(ControlFlow, ALoopInvariantIsNotOverwritten) {
  graph_.Add("square", "Square", {"x"});
  Repeat(graph_, "loop", "n", "x", [&](const std::string& value) {
    const std::string negated = graph_.Add("negated", "Neg", {Enter(graph_, "loop", "square", true)});
    return graph_.Add("sum", "AddV2", {negated, value});
  });
  EXPECT_THAT(Answers(graph_, Feeds(4), {"loop/exit"}), ElementsAre(3 - 4 * 9));
}

TEST_F(ControlFlow, ADeadBranchDoesNotRun) {
  graph_.Add("fails", "Reshape", {"fork:0", graph_.Const(Ints({7}))});
  graph_.Add("y", "Merge", {"fails", graph_.Add("negated", "Neg", {"fork:1"})});
  EXPECT_THAT(Answers(graph_, Feeds(0, true), {"y", "y:1"}), ElementsAre(-3, 1));
  EXPECT_THAT(RunError(graph_, Feeds(0, false), {"y"}), Says("'fails'"));
}

TEST_F(ControlFlow, DeadnessPassesAlongControlInputs) {
  graph_.Add("pivot", "Identity", {"fork:1"});
  graph_.Add("y", "Merge", {graph_.Const(Floats({7}), "", {"^pivot"}), "fork:0"});
  EXPECT_THAT(Answers(graph_, Feeds(0, true), {"y"}), ElementsAre(7));
  EXPECT_THAT(Answers(graph_, Feeds(0, false), {"y"}), ElementsAre(3));
}

TEST_F(ControlFlow, AMergeOfThreeTellsWhichWasLive) {
  graph_.Add("inner", "Switch", {"fork:1", "q"});
  graph_.Add("y", "Merge", {"fork:0", graph_.Add("a", "Neg", {"inner:0"}), graph_.Add("b", "Square", {"inner:1"})});
  EXPECT_THAT(Answers(graph_, Feeds(0, false, true), {"y", "y:1"}), ElementsAre(3, 0));
  EXPECT_THAT(Answers(graph_, Feeds(0, true, false), {"y", "y:1"}), ElementsAre(-3, 1));
  EXPECT_THAT(Answers(graph_, Feeds(0, true, true), {"y", "y:1"}), ElementsAre(9, 2));
}

TEST_F(ControlFlow, ALoopInABranchLeavesNothingForTheNextRun) {
  graph_.Add("y", "Merge", {Doubling("loop", "n", graph_.Add("taken", "Identity", {"fork:1"})), "fork:0"});
  Session session(graph_.Load());
  for (const bool p : {true, false, true}) {
    EXPECT_THAT(Values(session.Run(Feeds(2, p), {"y"})[0]), ElementsAre(p ? 12 : 3));
  }
}

TEST_F(ControlFlow, AnErrorInsideALoopLeavesNothingForTheNextRun) {
  Repeat(graph_, "loop", "n", "x", [&](const std::string& value) {
    const std::string square = graph_.Add("square", "Square", {value});
    return graph_.Add("check", "CheckNumerics", {square}, {{"message", Attr::String("too large")}});
  });
  Session session(graph_.Load());
  EXPECT_THAT(ErrorOf([&] { session.Run(Feeds(20), {"loop/exit"}); }), Says("'check'", "too large"));
  EXPECT_THAT(Values(session.Run(Feeds(2), {"loop/exit"})[0]), ElementsAre(81));
}

TEST_F(ControlFlow, RefusesFetchesThatHaveNoOneValue) {
  Doubling("loop", "n", "x");
  EXPECT_THAT(RunError(graph_, Feeds(1, true), {"fork:0"}), Says("'fork:0'", "not taken"));
  EXPECT_THAT(RunError(graph_, Feeds(1), {"loop/sum"}), Says("'loop/sum'", "inside a while loop"));
  EXPECT_THAT(RunError(graph_, {{"x", Floats({1})}, {"p", Tensor(DType::kBool, {2})}}, {"fork"}), Says("scalar"));
}

TEST_F(ControlFlow, RefusesMalformedLoops) {
  Doubling("a", "n", "x");
  Doubling("b", "n", "x");
  const auto error_with = [&](const std::string& node, const Names& inputs, const std::string& fetch = "a/exit") {
    const Names before = std::exchange(Def(node).inputs, inputs);
    std::string error = RunError(graph_, Feeds(2), {fetch});
    Def(node).inputs = before;
    return error;
  };
  EXPECT_THAT(error_with("a/exit", {"x"}), Says("'a/exit'", "is in none"));
  EXPECT_THAT(error_with("a/sum", {"a/current", "b/current"}), Says("'a/sum'", "different loops"));
  EXPECT_THAT(error_with("a/value", {"x", "a/value/next"}), Says("'a/value'", "one Enter"));
  EXPECT_THAT(error_with("a/value/next", {"x"}), Says("not computed in its loop"));
  EXPECT_THAT(error_with("a/value/next", {"a/index"}), Says("'a/value'", "float32", "int32"));
  EXPECT_THAT(error_with("a/sum", {"a/sum", "a/current"}), Says("'a/sum'", "depends on itself"));
  EXPECT_THAT(error_with("a/sum", {"a/current", "a/exit"}), Says("own result"));
  EXPECT_THAT(error_with("a/sum", {"a/current", "absent"}), Says("'a/sum'", "'absent'"));
}

TEST_F(ControlFlow, AVeryLongChainNeedsNoStack) {
  std::string last = "x";
  for (int i = 0; i < 100'000; ++i) last = graph_.Add("n" + std::to_string(i), i % 8 == 0 ? "Neg" : "Identity", {last});
  const Model model = graph_.Load();
  EXPECT_THAT(Values(Session(model).Run(Feeds(0), {last})[0]), ElementsAre(3));
  EXPECT_EQ(model.Describe(last).dtype, kFloat);
}

TEST_F(ControlFlow, CaseTakesItsLastBranchForAnIndexOutOfRange) {
  AddFunction("negate", "Neg");
  AddFunction("square", "Square");
  Attr branches = Attr::Function({"negate"});
  branches.is_list = true;
  branches.functions.push_back({"square"});
  const Attr types = Attr::Types({kFloat});
  graph_.Add("y", "Case", {"n", "x"}, {{"branches", branches}, {"Tin", types}, {"Tout", types}});
  for (const int32_t n : {0, 1, 2, -1}) EXPECT_THAT(Answers(graph_, Feeds(n), {"y"}), ElementsAre(n == 0 ? -3 : 9));
}

TEST_F(ControlFlow, ALoopMayStartFromAReferenceVariable) {
  AddVariable(graph_, "v", false);
  InitializeOnLoad(graph_, "v");
  Doubling("loop", "n", "v/read");
  EXPECT_THAT(Answers(graph_, Feeds(3), {"loop/exit", "v"}), ElementsAre(8, 16, 1, 2));
}

TEST_F(ControlFlow, ARefMergeReadsAVariableThatItMergesWithAValue) {
  AddVariable(graph_, "v", false);
  InitializeOnLoad(graph_, "v");
  graph_.Add("of_v", "RefSwitch", {"v", "p"});
  graph_.Add("y", "Neg", {graph_.Add("value_first", "RefMerge", {"fork:0", "of_v:1"})});
  graph_.Add("z", "Neg", {graph_.Add("value_last", "RefMerge", {"of_v:1", "fork:0"})});
  EXPECT_THAT(Answers(graph_, Feeds(0, true), {"y", "z"}), ElementsAre(-1, -2, -1, -2));
  EXPECT_THAT(Answers(graph_, Feeds(0, false), {"y", "z"}), ElementsAre(-3, -3));
}

// The body's second argument passes through, but is the loop's third value.
TEST_F(ControlFlow, AWhileBodyMayTakeAList) {
  const ArgDef pair = {.name = "pair", .type = kFloat, .number_attr = "N"};
  const std::vector<AttrDef> length = {{.name = "N", .kind = Attr::Kind::kInt, .default_value = Attr::Int(2)}};
  graph_.def.functions["cond"] = {.signature = {.name = "cond",
                                                .inputs = {pair, {"end", kFloat}},
                                                .outputs = {{"z", DType::kBool}},
                                                .attrs = length},
                                  .nodes = {{"less", "Less", {"pair:0", "end"}}},
                                  .results = {{"z", "less:z:0"}}};
  graph_.def.functions["body"] = {
      .signature = {.name = "body",
                    .inputs = {pair, {"end", kFloat}},
                    .outputs = {{.name = "next", .type = kFloat, .number_attr = "N"}, {"same", kFloat}},
                    .attrs = length},
      .nodes = {{"a", "Square", {"pair:0"}},
                {"b", "Neg", {"pair:1"}},
                {"both", "IdentityN", {"a:y:0", "b:y:0"}, {{"T", Attr::Types({kFloat, kFloat})}}}},
      .results = {{"next", "both:output"}, {"same", "end"}}};
  graph_.Add("loop", "While", {"x", "x", graph_.Const(Tensor::Scalar(5.0F))},
             {{"T", Attr::Types({kFloat, kFloat, kFloat})},
              {"cond", Attr::Function({"cond"})},
              {"body", Attr::Function({"body"})}});
  EXPECT_THAT(Answers(graph_, {{"x", Tensor::Scalar(3.0F)}}, {"loop:0", "loop:1", "loop:2"}), ElementsAre(9, -3, 5));
}

TEST_F(ControlFlow, ALongChainOfArraysInArraysNeedsNoStack) {
  const auto array = [&](const std::string& name, const std::string& after) {
    return graph_.Add(name, "TensorArrayV3", {graph_.Const(Tensor::Scalar(1), "", {"^" + after})},
                      {{"dtype", Attr::Type(DType::kResource)}});
  };
  const auto wrap = [&](const std::string& inner) {
    array("outer", inner);
    graph_.Add("write", "TensorArrayWriteV3",
               {"outer", graph_.Const(Tensor::Scalar(0), "", {"^" + inner}), inner, "outer:1"});
    return graph_.Add("written", "Identity", {"outer", "^write"});
  };
  Repeat(graph_, "loop", "n", array("first", "x"), wrap, DType::kResource);
  graph_.Add("size", "TensorArraySizeV3", {"loop/exit", "first:1"});
  EXPECT_THAT(Values(graph_.Run(Feeds(100'000), {"size"}).outputs[0]), ElementsAre(1));
}

TEST_F(ControlFlow, RefusesRecursion) {
  AddFunction("ping", "pong");
  AddFunction("pong", "ping");
  graph_.Add("y", "ping", {"x"});
  EXPECT_THAT(RunError(graph_, Feeds(0), {"y"}), Says("'ping'", "recursion"));
}

}  // namespace
}  // namespace tfmini::test

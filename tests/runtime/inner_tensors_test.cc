// Tensors inside functions, and what a model tells of the parts that cannot run.
#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

using testing::Contains;
using testing::Field;

class Nested : public FolderTest {
 protected:
  // The whole name of the tensor whose name ends so.
  std::string Inner(const std::string& end) const {
    for (const TensorInfo& tensor : model_.tensors()) {
      if (tensor.name.ends_with(end)) return tensor.name;
    }
    return "no tensor ends in " + end;
  }

  std::vector<float> Run(const NamedTensors& feeds, const std::string& fetch) {
    return Values(session_.Run(feeds, {fetch})[0]);
  }

  const Tensor row_ = Floats({1, 10, 100}).Reshaped({1, 3});
  const Tensor pair_ = Floats({1, 2}).Reshaped({1, 2});
  Model model_ = Model::Load(TestExport("nested"));
  Session session_ = OneThread(model_);
};

TEST_F(Nested, AFetchNeedsOnlyTheInputsThatItReads) {
  EXPECT_THAT(Run({{"x", row_}}, Inner("/product:0")), ElementsAre(531, 642));
  EXPECT_EQ(model_.Describe(Inner("/sum:0")).shape, (Shape{-1, 2}));
  EXPECT_EQ(model_.Describe(Inner("/sum:0")).dtype, kFloat);
}

TEST_F(Nested, AFeedReplacesAllThatLeadsToIt) {
  EXPECT_THAT(Run({{Inner("/product:0"), pair_.As(DType::kFloat64)}, {"doubled", Tensor::Scalar(true)}}, "y"),
              ElementsAre(3, 3));
}

TEST_F(Nested, AFeedInABranchCountsOnlyIfThatIsTaken) {
  for (const bool doubled : {false, true}) {
    EXPECT_EQ(Run({{"x", row_}, {Inner("/twice:0"), pair_}, {"doubled", Tensor::Scalar(doubled)}}, "y"),
              (doubled ? Values(pair_) : std::vector{531.5F, 641.5F}));
  }
}

TEST_F(Nested, AWrongNameGetsTheNearest) {
  const std::string wrong = Replaced(Inner("/product:0"), "product", "prodcut");
  EXPECT_THAT(ErrorOf([&] { Run({{"x", row_}}, wrong); }), Says("no tensor", "did you mean", "/product'"));
  EXPECT_THAT(ErrorOf([&] { model_.Describe(wrong); }), Says("no tensor"));
}

TEST_F(Nested, FreezingFixesAFlagAndDropsTheOtherBranch) {
  model_.Freeze(Path("fixed.pb"), {}, {"y"}, {{"doubled", Tensor::Scalar(true)}});
  const Model fixed = Model::Load(Path("fixed.pb"));
  EXPECT_THAT(Affine(fixed), IsAffine(2));
  EXPECT_FALSE(fixed.Inspect().op_counts.contains("Switch"));
  EXPECT_THAT(ErrorOf([&] {
                model_.Freeze(Path("bad.pb"), {}, {"y"}, {{"doubled", row_}});
              }),
              Says("'doubled' takes bool []"));
}

TEST_F(Nested, FreezingKeepsTheFunctionsOfDatasets) {
  Model::Load(TestExport("nested"), {.signature = "by_rows"}).Freeze(Path("rows.pb"), {}, {"y"});
  EXPECT_THAT(Affine(Model::Load(Path("rows.pb"))), IsAffine());
}

TEST(Signatures, ShareTheStateOfOneSession) {
  Session session = OneThread(Model::Load(TestModel("saved_v2")));
  const auto count = [&] {
    return session.RunSignature("count", {{"step", Tensor::Scalar(3)}}).at(0).second.ToVector<int32_t>()[0];
  };
  const int32_t first = count();
  EXPECT_THAT(ErrorOf([&] {
                session.RunSignature("lookup", {{"step", Tensor::Scalar(3)}});
              }),
              Says("'lookup' has no input 'step'"));
  EXPECT_THAT(ErrorOf([&] { session.RunSignature("counts", {}); }), Says("no signature 'counts'", "'count'"));
  EXPECT_EQ(count(), first + 3);
}

TEST(MissingOps, AreAllNamedWithTheirLibraries) {
  GraphBuilder graph;
  graph.Add("y", "Addons>Mystery", {graph.Add("text", "TFText>Mystery", {graph.Input("x", kFloat)})});
  EXPECT_THAT(RunError(graph, {{"x", Floats({1})}}, {"y"}),
              Says("Addons>Mystery from TensorFlow Addons", "TFText>Mystery from tensorflow_text"));
  const ModelReport report = graph.Load().Inspect();
  EXPECT_FALSE(report.runs);
  EXPECT_THAT(report.missing_ops, Contains(Field(&Finding::op, "TFText>Mystery")));
}

TEST(Loading, AResourceThatAnUnknownOpFillsFailsOnlyItsReaders) {
  GraphBuilder graph;
  graph.Input("x", kFloat);
  AddVariable(graph, "good", true);
  AddVariable(graph, "filled", true);
  graph.Add("fill", "Mystery", {"filled", "^filled/init"});
  graph.Add("init_all_tables", "NoOp", {"^good/init", "^fill"});
  EXPECT_THAT(Values(graph.Run({}, {"good/read"}).outputs[0]), ElementsAre(1, 2));
  EXPECT_THAT(RunError(graph, {}, {"filled/read"}), Says("'filled'", "could not be loaded", "Mystery"));
}

TEST(FrozenVariables, OneThatIsOnlyWrittenBackIsAConstantUntilARunChangesIt) {
  GraphBuilder graph;
  graph.Input("x", kFloat);
  AddVariable(graph, "v", true);
  InitializeOnLoad(graph, "v");
  graph.Add("y", "AddV2", {"x", "v/read", "^" + graph.Add("back", "AssignVariableOp", {"v", "v/read"})});
  Session session = OneThread(graph.Load());
  Call call = session.Prepare({"x"}, {"y"});
  EXPECT_THAT(Values(call.Run({Floats({10})})[0]), ElementsAre(11, 12));
  EXPECT_EQ(call.Explain().size(), 1);
  EXPECT_FALSE(call.ChangesState());
  session.Run({{"x", Floats({5, 6})}}, {}, {"v/set"});
  EXPECT_THAT(Values(call.Run({Floats({10})})[0]), ElementsAre(15, 16));
}

TEST(FrozenVariables, ScatterOpsGiveTheUpdatedValue) {
  const std::pair<const char*, std::vector<float>> rows[] = {{"Add", {12, 8, 18}}, {"Sub", {4, 8, 14}},
                                                             {"Mul", {32, 8, 32}}, {"Div", {2, 8, 8}},
                                                             {"Min", {2, 8, 2}},   {"Update", {2, 8, 2}}};
  for (const auto& [kind, expected] : rows) {
    GraphBuilder graph;
    graph.Add("y", std::string("Scatter") + kind,
              {graph.Const(Floats({8, 8, 16})), graph.Const(Ints({0, 2, 0})), graph.Input("x", kFloat)});
    EXPECT_EQ(Values(graph.Run({{"x", Tensor::Scalar(2.0F)}}, {"y"}).outputs[0]), expected) << kind;
  }
}

}  // namespace
}  // namespace tfmini::test

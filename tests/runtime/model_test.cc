// What a model tells of itself, and what it freezes to.
#include "importers/import.h"
#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

Names Listed(const std::vector<TensorInfo>& tensors) {
  Names lines;
  for (const TensorInfo& info : tensors) {
    lines.push_back(fmt::format("{} {} {}", info.name, info.dtype, ToString(info.shape)));
  }
  return lines;
}

std::string Listed(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{} x{} at {}: {}\n", finding.op, finding.nodes, finding.first_node, finding.text);
  }
  return text;
}

const AttrMap& FloatType() {
  static const AttrMap attrs{{"T", Attr::Type(kFloat)}};
  return attrs;
}

TEST(Interface, LeavesOutWhatTrainingAndLoopsLeaveUnread) {
  GraphBuilder graph;
  graph.Input("x", kFloat, Shape{-1, 2});
  AddVariable(graph, "v", false);
  const auto negate = [&](const std::string& value) { return graph.Add("neg", "Neg", {value}); };
  graph.Add("y", "Softmax", {Repeat(graph, "loop", graph.Const(Tensor::Scalar(2)), "x", negate)});
  graph.Add("unused_shape", "Shape", {"y/other"});
  graph.Add("y/other", "Identity", {"v/read"});
  graph.Add("gradients/grad", "Neg", {"x"});
  graph.Add("log", "HistogramSummary", {graph.Const(Tensor::Scalar<std::string>("tag")), "y"});
  const Model model = graph.Load();
  EXPECT_THAT(Listed(model.inputs()), ElementsAre("x:0 float32 [?,2]"));
  EXPECT_THAT(Listed(model.outputs()), ElementsAre("y:0 float32 [?,2]"));
}

TEST(Interface, LeavesOutLoopBodiesAndTheShapeArithmeticOfUnfrozenGraphs) {
  GraphBuilder graph;
  graph.Add("area", "Prod", {graph.Add("shape", "Shape", {graph.Input("x", kFloat)}), graph.Const(Ints({0}))});
  Repeat(graph, "loop", graph.Const(Tensor::Scalar(2)), "x", [&](const std::string& value) {
    graph.Add("unread", "Exp", {value}, FloatType());
    return value;
  });
  graph.Add("y", "Relu", {"loop/exit"});
  EXPECT_THAT(Listed(graph.Load().outputs()), ElementsAre("area:0 int32 []", "y:0 float32 unknown rank"));
  AddVariable(graph, "v", false);
  EXPECT_THAT(Listed(graph.Load().outputs()), ElementsAre("y:0 float32 unknown rank"));
}

TEST(Interface, OfATrainingGraphIsItsPredictionNotItsLoss) {
  GraphBuilder graph;
  graph.Input("x", kFloat, Shape{-1, 1});
  AddVariable(graph, "v", false);
  graph.Add("row", "ExpandDims", {"v/read", graph.Const(Tensor::Scalar(0))});
  graph.Add("prediction", "MatMul", {"x", "row"});
  graph.Add("loss", "SquaredDifference", {"prediction", graph.Input("labels", kFloat)});
  graph.Add("gradients/grad", "Neg", {"loss"});
  graph.Add("load", "Assign", {"v", graph.Input("Placeholder_1", kFloat)});
  EXPECT_THAT(Listed(graph.Load().inputs()), ElementsAre("x:0 float32 [?,1]", "labels:0 float32 unknown rank"));
  EXPECT_THAT(Listed(graph.Load().outputs()), ElementsAre("prediction:0 float32 [?,2]"));
  graph.Add("resize", "Assign", {"v", "labels"}, {{"validate_shape", Attr::Bool(false)}});
  EXPECT_THAT(Listed(graph.Load().outputs()), ElementsAre("prediction:0 float32 [?,?]"));
  graph.Add("scores", "Identity", {graph.Add("softmax", "Softmax", {"prediction"})});
  graph.Add("leftover", "Exp", {"prediction"});
  EXPECT_THAT(Listed(graph.Load().outputs()), ElementsAre("scores:0 float32 [?,?]"));
}

TEST(Inspect, ListsEveryMissingOpAtOnce) {
  GraphBuilder graph;
  graph.Add("first", "Warp", {graph.Input("x", kFloat)});
  graph.Add("second", "Warp", {"first"});
  graph.Add("y", "Relu", {graph.Add("third", "Twist", {"second"})}, FloatType());
  graph.Add("save", "SaveToTape", {"x"});
  const ModelReport report = graph.Load().Inspect();
  EXPECT_EQ(Listed(report.missing_ops),
            "Twist x1 at third: no OpDef and no kernel; it is from a library of custom ops\n"
            "Warp x2 at first: no OpDef and no kernel; it is from a library of custom ops\n");
  EXPECT_THAT(Listed(report.other_missing_ops), testing::StartsWith("SaveToTape x1 at save"));
  EXPECT_THAT(Listed(report.outputs), ElementsAre("y:0 float32 unknown rank"));
  EXPECT_EQ(report.nodes, 6);
  EXPECT_EQ(report.op_counts.at("Warp"), 2);
}

TEST(Inspect, ReportsAdaptationsWarningsAndReleasesBehindAMissingOp) {
  GraphBuilder graph;
  const std::string x = graph.Input("x", kFloat);
  graph.Add("joined", "Concat", {graph.Const(Tensor::Scalar(0)), x, x}, {{"novel", Attr::Int(1)}});
  graph.def.nodes.back().device = "/gpu:3";
  graph.Add("y", "Warp", {graph.Add("product", "BatchMatMulV2", {"joined", x})});
  const ModelReport report = graph.Load().Inspect();
  EXPECT_THAT(Listed(report.adaptations), Says("Concat x1 at joined", "ConcatV2", "pinned device"));
  EXPECT_THAT(Listed(report.warnings), Says("'novel'"));
  EXPECT_THAT(report.oldest_release, testing::StartsWith("1.1"));
  EXPECT_THAT(report.release_evidence, testing::Contains(Says("BatchMatMulV2")));
}

TEST(Inspect, SaysWhyAMalformedGraphCannotRun) {
  GraphBuilder graph;
  graph.Add("y", "Relu", {"absent"}, FloatType());
  const ModelReport report = graph.Load().Inspect();
  EXPECT_THAT(Listed(report.warnings), Says("cannot be computed", "'absent'"));
  EXPECT_THAT(Listed(report.outputs), ElementsAre("y:0 float32 unknown rank"));
}

TEST(Inspect, SurvivesTwoNodesOfOneName) {
  GraphBuilder graph;
  for (int i = 0; i < 2; ++i) graph.Add("twin", "Neg", {"x"}, FloatType());
  graph.Input("x", kFloat);
  graph.Add("y", "Relu", {"twin"}, FloatType());
  EXPECT_THAT(Listed(graph.Load().Inspect().warnings), Says("more than one node is named 'twin'"));
}

using ModelFiles = FolderTest;

TEST_F(ModelFiles, AnOpDefCannotLetInWhatOnlyPassesWrite) {
  const auto error = [this](const std::string& op) {
    GraphBuilder graph;
    graph.Add("y", op, {graph.Input("x", kFloat)});
    const std::string list = Write("ops.pbtxt", "op { name: '" + op + R"('
        input_arg { name: "features" type_attr: "T" } output_arg { name: "activations" type_attr: "T" }
        attr { name: "T" type: "type" } })");
    return ErrorOf([&] { RunModel(graph.Load({.op_lists = {list}}), {{"x", Floats({1})}}, {"y"}); });
  };
  for (const char* op : {"_Recurrent", "_Chain", "_Attention", "_LayerNorm", "_Feed", "_Swish", "CopyToHost"}) {
    EXPECT_THAT(error(op), testing::HasSubstr("no kernel for op")) << op;
  }
  EXPECT_EQ(error("Relu"), "no error");
}

TEST_F(ModelFiles, InspectReportsMergedOpDefs) {
  GraphBuilder graph;
  graph.Add("y", "Relu", {graph.Input("x", kFloat)});
  const std::string list = Write("ops.pbtxt", R"(op { name: "Relu"
      input_arg { name: "features" type_attr: "T" } output_arg { name: "activations" type_attr: "T" }
      attr { name: "T" type: "type" } attr { name: "novel" type: "int" default_value { i: 0 } } })");
  EXPECT_THAT(Listed(graph.Load({.op_lists = {list}}).Inspect().merges), Says("Relu", "novel"));
  EXPECT_EQ(Listed(graph.Load().Inspect().merges), "");
}

class Freeze : public FolderTest {
 protected:
  Model Frozen(const Model& model, const Names& inputs, const Names& outputs) {
    model.Freeze(Path("frozen.pb"), inputs, outputs);
    return Model::Load(Path("frozen.pb"), {.strict = true});
  }

  std::string Refusal(const Model& model, const Names& inputs, const Names& outputs) {
    std::string error = ErrorOf([&] { model.Freeze(Path("frozen.pb"), inputs, outputs); });
    EXPECT_EQ(FileCount(), 0);
    return error;
  }
};

TEST_F(Freeze, GivesSignatureKeysTheirNodesAndVariablesTheirValues) {
  for (const char* name : {"saved_v1", "saved_v2"}) {
    const Model model = Model::Load(TestModel(name));
    const std::string input = model.inputs().at(0).name;
    const std::string output = model.outputs().at(0).name;
    const Model frozen = Frozen(model, {}, {output});
    EXPECT_THAT(Affine(frozen, input, output), IsAffine()) << name;
    EXPECT_EQ(frozen.inputs().size(), 1);
    EXPECT_EQ(Listed(frozen.Inspect().adaptations), "");
  }
}

TEST_F(Freeze, CutsAtTheInputsAndKeepsPortsAndLoops) {
  GraphBuilder graph;
  graph.Add("middle", "Relu", {graph.Add("warp", "Warp", {graph.Input("x", kFloat)})}, FloatType());
  const auto doubled = [&](const std::string& value) { return graph.Add("sum", "Add", {value, value}); };
  const std::string result =
      Repeat(graph, "loop", graph.Const(Tensor::Scalar(3)), graph.Add("start", "Identity", {"middle"}), doubled);
  graph.Add("halves", "Split", {graph.Const(Tensor::Scalar(0)), result}, {{"num_split", Attr::Int(2)}});
  const Model frozen = Frozen(graph.Load(), {"middle"}, {"halves:1"});
  EXPECT_THAT(Listed(frozen.inputs()), ElementsAre("middle:0 float32 unknown rank"));
  EXPECT_THAT(Values(RunModel(frozen, {{"middle", Floats({1, 2})}}, {"halves:1"}).outputs[0]), ElementsAre(16));
  EXPECT_FALSE(frozen.Inspect().op_counts.contains("Add"));
}

TEST_F(Freeze, RefusesByNameAndLeavesNoFile) {
  GraphBuilder graph;
  graph.Add("warp", "Warp", {graph.Input("x", kFloat)});
  AddVariable(graph, "counter", false);
  AddVariable(graph, "unset", true);
  InitializeOnLoad(graph, "counter");
  const auto negate = [&](const std::string& value) {
    return graph.Add("inside", "Sub", {value, graph.Add("other", "Neg", {value}, FloatType())});
  };
  graph.Add("after", "Neg", {Repeat(graph, "loop", graph.Const(Tensor::Scalar(3)), "x", negate)});
  const Model model = graph.Load();
  EXPECT_THAT(Refusal(model, {}, {"warp"}), Says("'warp'", "unknown"));
  EXPECT_THAT(Refusal(model, {}, {"counter/add"}), Says("'counter'", "cannot be frozen"));
  EXPECT_THAT(Refusal(model, {}, {"unset/read"}), Says("'unset'", "cannot be frozen"));
  EXPECT_THAT(Refusal(model, {}, {"inside"}), Says("'inside'", "inside a while loop"));
  EXPECT_THAT(Refusal(model, {"other"}, {"after"}), Says("'other'", "inside a while loop"));
  EXPECT_THAT(Refusal(Model::Load(TestModel("table")), {}, {"ids"}), Says("lookup table"));
}

}  // namespace
}  // namespace tfmini::test

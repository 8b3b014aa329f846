// Static shapes, through lowering, as the model and the choice of device use them.
#include "ir/infer.h"
#include "runtime/model/model_impl.h"
#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

// What inference is told of a case's feeds.
enum class Told : uint8_t { kDeclared, kRanks, kSomeDims, kOtherDims, kShapes, kValues };

void Tell(Told told, const Tensor& value, Node& feed) {
  if (told == Told::kDeclared) return;
  Shape shape = value.shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (told == Told::kRanks || told == (axis % 2 == 0 ? Told::kSomeDims : Told::kOtherDims)) shape[axis] = -1;
  }
  feed.attrs.Set("shape", Attr::OfShape(shape));
  if (told == Told::kValues) feed = {.name = feed.name, .op = "Const", .types = feed.types, .value = value};
}

// Returns how many of the case's results had their whole shape inferred from the feeds' values.
int CheckSoundness(const NodeDef& test_case) {
  const AttrMap& attrs = test_case.attrs;
  const Model::Impl model(ImportBytes(attrs.String("graph"), {}), {.restore = false});
  Notes notes;
  Graph graph =
      Lower(model, model.FindAll(attrs.Strings("feed_names"), attrs.Strings("fetches"), {}), Unfed::kRefuse, notes);
  int exact = 0;
  for (const Told told :
       {Told::kDeclared, Told::kRanks, Told::kSomeDims, Told::kOtherDims, Told::kShapes, Told::kValues}) {
    for (size_t i = 0; i < graph.feeds.size(); ++i) {
      Tell(told, attrs.Find("feeds")->tensors[i].Expand(), graph[graph.feeds[i]]);
    }
    const auto shapes = InferShapes(graph);
    for (size_t i = 0; i < graph.fetches.size() && !attrs.Bool("fails"); ++i) {
      const PartialShape& inferred = shapes[graph.fetches[i].node][graph.fetches[i].port];
      const Shape& real = attrs.Find("expected")->tensors[i].shape;
      EXPECT_TRUE(AreCompatible(inferred, real))
          << test_case.name << ", result " << i << ": " << ToString(inferred) << " for " << real.ToString();
      exact += told == Told::kValues && inferred == real ? 1 : 0;
    }
  }
  return exact;
}

TEST(Shapes, NeverContradictTensorFlow) {
  int exact = 0;
  for (const auto& suite : std::filesystem::directory_iterator(TFMINI_SOURCE_DIR "/tests/data/golden")) {
    for (const NodeDef& test_case : ReadSuite(suite.path())) {
      const std::string error = ErrorOf([&] { exact += CheckSoundness(test_case); });
      EXPECT_TRUE(error == "no error" || test_case.attrs.Bool("fails")) << test_case.name << ": " << error;
    }
  }
  RecordProperty("exact", exact);
  EXPECT_GT(exact, 1000);
}

std::string ShapeOf(const GraphBuilder& graph, const std::string& name) {
  return ToString(graph.Load().Describe(name).shape);
}

std::string Convolve(GraphBuilder& graph, const std::string& input) {
  return graph.Add("conv", "Conv2D", {input, graph.Const(Tensor(kFloat, {3, 3, 3, 8}))},
                   {{"strides", Attr::Ints({1, 2, 2, 1})}, {"padding", Attr::String("SAME")}});
}

TEST(Shapes, FollowAPartlyKnownShapeVector) {
  GraphBuilder graph;
  const std::string conv = Convolve(graph, graph.Input("x", kFloat, Shape{-1, 31, -1, 3}));
  const std::string shape = graph.Add("shape", "Shape", {conv});
  const auto dim = [&](int32_t i) {
    return graph.Add("dim" + std::to_string(i), "StridedSlice",
                     {shape, graph.Const(Ints({i})), graph.Const(Ints({i + 1})), graph.Const(Ints({1}))},
                     {{"shrink_axis_mask", Attr::Int(1)}});
  };
  const std::string product = graph.Add("product", "Mul", {dim(1), dim(3)});
  graph.Add("y", "Reshape", {conv, graph.Add("pack", "Pack", {dim(0), dim(2), product})});
  EXPECT_EQ(ShapeOf(graph, "conv"), "[?,16,?,8]");
  EXPECT_EQ(ShapeOf(graph, "y"), "[?,?,128]");
}

TEST(Shapes, KeepOnlyWhatEveryIterationKeeps) {
  GraphBuilder graph;
  const std::string x = graph.Input("x", kFloat, Shape{2, 5});
  const std::string n = graph.Input("n", DType::kInt32, Shape());
  Repeat(graph, "same", n, x, [&](const std::string& value) { return graph.Add("neg", "Neg", {value}); });
  Repeat(graph, "grows", n, x, [&](const std::string& value) {
    return graph.Add("twice", "ConcatV2", {value, value, graph.Const(Tensor::Scalar(0))});
  });
  Repeat(graph, "deepens", n, x, [&](const std::string& value) { return graph.Add("pack", "Pack", {value}); });
  const auto doubled = [&](const std::string& value) { return graph.Add("sum", "AddV2", {value, value}); };
  const std::string dims = Repeat(graph, "dims", n, graph.Const(Ints({0, 3})), doubled, DType::kInt32);
  graph.Add("filled", "Fill", {dims, graph.Const(Tensor::Scalar(1.0F))});
  EXPECT_EQ(ShapeOf(graph, "same/exit"), "[2,5]");
  EXPECT_EQ(ShapeOf(graph, "grows/exit"), "[?,5]");
  EXPECT_EQ(ShapeOf(graph, "deepens/exit"), "unknown rank");
  EXPECT_EQ(ShapeOf(graph, "filled"), "[0,?]");
}

TEST(Shapes, OfAGatheredTensorArrayComeFromItsElementShape) {
  GraphBuilder graph;
  graph.Add("array", "TensorArrayV3", {graph.Input("n", DType::kInt32, Shape())},
            {{"dtype", Attr::Type(kFloat)}, {"element_shape", Attr::OfShape(Shape{100, -1})}});
  graph.Add("boxes", "TensorArrayGatherV3", {"array", graph.Input("at", DType::kInt32), "array:1"},
            {{"dtype", Attr::Type(kFloat)}, {"element_shape", Attr::OfShape(Shape{-1, 4})}});
  EXPECT_EQ(ShapeOf(graph, "boxes"), "[?,100,4]");
}

TEST(Shapes, OfAFusedNodeBroadcastWithItsResidual) {
  GraphBuilder graph;
  graph.Add(
      "y", "AddV2",
      {Convolve(graph, graph.Input("x", kFloat, Shape{1, 8, 8, 3})), graph.Input("r", kFloat, Shape{5, 1, 1, 1})});
  const Model::Impl model({.graph = graph.def}, {});
  const Plan plan = MakePlan(model, {.request = model.FindAll({"x", "r"}, {"y"}, {})});
  const NodeId fused = plan.graph.fetches[0].node;
  ASSERT_EQ(plan.graph[fused].op, "Conv2D+Epilogue");
  EXPECT_EQ(ToString(InferShapes(plan.graph)[fused][0]), "[5,4,4,8]");
}

TEST(Shapes, AreUnknownWhereTheGraphIsBroken) {
  Graph graph;
  const Edge two = graph.AddConst("two", Floats({1, 2}));
  const Edge three = graph.AddConst("three", Floats({1, 2, 3}));
  const Edge huge = graph.AddConst("huge", Tensor::From<int64_t>({1}, {INT64_MAX}));
  const std::vector<Node> broken = {{.op = "AddV2", .inputs = {two, three}},
                                    {.op = "Tile", .inputs = {two, huge}},
                                    {.op = "Identity", .inputs = {{two.node, 7}}},
                                    {.op = "Identity", .inputs = {{99, 0}}},
                                    {.op = "Conv2D"},
                                    {.op = "Merge"}};
  for (Node node : broken) {
    node.types = {kFloat};
    const NodeId id = graph.Add(node);
    EXPECT_EQ(ToString(InferShapes(graph)[id][0]), "unknown rank") << node.op;
  }
}

}  // namespace
}  // namespace tfmini::test

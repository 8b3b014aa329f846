// Static shapes, through lowering, as the model and the choice of device use them.
#include "ir/infer.h"
#include "registry/ops/op_records.h"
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
  if (told == Told::kValues) feed = ConstNode(feed.name, value);
}

void ExpectOneSizeForEachSymbol(const Dims& dims, const Shape& real, std::map<Symbol, int64_t>& sizes,
                                const std::string& name) {
  for (int axis = 0; axis < real.rank(); ++axis) {
    const Symbol symbol = dims.at(axis).symbol();
    if (symbol == 0) continue;
    EXPECT_EQ(sizes.try_emplace(symbol, real[axis]).first->second, real[axis])
        << name << ": " << ToString(MaybeDims(dims));
  }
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
    InferFacts(graph);
    std::map<Symbol, int64_t> sizes;
    for (size_t i = 0; i < graph.feeds.size() && !attrs.Bool("fails"); ++i) {
      const MaybeDims& dims = graph.FactOf({graph.feeds[i], 0}).shape;
      if (dims) ExpectOneSizeForEachSymbol(*dims, attrs.Find("feeds")->tensors[i].shape, sizes, test_case.name);
    }
    for (size_t i = 0; i < graph.fetches.size() && !attrs.Bool("fails"); ++i) {
      const MaybeDims& dims = graph.FactOf(graph.fetches[i]).shape;
      const PartialShape inferred = NumbersOf(dims);
      const Shape& real = attrs.Find("expected")->tensors[i].shape;
      EXPECT_TRUE(AreCompatible(inferred, real))
          << test_case.name << ", result " << i << ": " << ToString(inferred) << " for " << real.ToString();
      if (dims && AreCompatible(inferred, real)) ExpectOneSizeForEachSymbol(*dims, real, sizes, test_case.name);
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
  EXPECT_THAT(Session(graph.Load(), {.device = "cpu"}).Dump("epilogues", {"x", "r"}, {"y"}),
              testing::ContainsRegex(R"(Conv2D.* residual\} -> float32\[5,4,4,8\])"));
}

TEST(Shapes, AreUnknownWhereTheGraphIsBroken) {
  Graph graph;
  const Edge two = graph.AddConst("two", Floats({1, 2}));
  const Edge three = graph.AddConst("three", Floats({1, 2, 3}));
  const Edge huge = graph.AddConst("huge", Tensor::From<int64_t>({1}, {INT64_MAX}));
  const std::vector<Node> broken = {{.op = OpNamed("AddV2"), .inputs = {two, three}},
                                    {.op = OpNamed("Identity"), .inputs = {{two.node, 7}}},
                                    {.op = OpNamed("Conv2D")},
                                    {.op = OpNamed("Merge")}};
  for (Node node : broken) {
    node.types = {kFloat};
    const NodeId id = graph.Add(node);
    InferFacts(graph);
    EXPECT_EQ(graph.FactOf({id, 0}).rank(), -1) << node.op.name();
  }
  const NodeId tiled = graph.Add({.op = OpNamed("Tile"), .inputs = {two, huge}, .types = {kFloat}});
  InferFacts(graph);
  EXPECT_EQ(NumbersOf(graph.FactOf({tiled, 0}).shape), Shape{-1});
}

}  // namespace
}  // namespace tfmini::test

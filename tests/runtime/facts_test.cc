// What the facts let the compiler do, and what plans share.
#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "bench/models/models.h"
#include "runtime/model/model_impl.h"
#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

std::string OpsOf(const Ran& ran) {
  std::string ops;
  for (const StepInfo& step : ran.steps) ops += (ops.empty() ? "" : " ") + step.op;
  return ops;
}

std::string DimOf(GraphBuilder& graph, const std::string& name, const std::string& tensor, int axis) {
  return graph.Add(name, "StridedSlice",
                   {graph.Add(name + "/shape", "Shape", {tensor}), graph.Const(Ints({axis})),
                    graph.Const(Ints({axis + 1})), graph.Const(Ints({1}))},
                   {{"shrink_axis_mask", Attr::Int(1)}});
}

TEST(Facts, FoldTheShapeArithmeticOfAnOpenBatch) {
  GraphBuilder graph;
  graph.Add("h", "Neg", {graph.Input("x", kFloat, Shape{-1, 2, 3})});
  const std::string width = graph.Add("width", "Mul", {DimOf(graph, "rows", "h", 1), DimOf(graph, "columns", "h", 2)});
  graph.Add("y", "Reshape", {"h", graph.Add("sizes", "Pack", {DimOf(graph, "batch", "h", 0), width})});
  for (const int64_t batch : {0, 1, 5}) {
    const Ran ran = graph.Run({{"x", Tensor(kFloat, {batch, 2, 3})}}, {"y"}, {.device = "cpu"});
    EXPECT_EQ(OpsOf(ran), "Neg Reshape");
    EXPECT_EQ(ran.outputs[0].shape(), (Shape{batch, 6}));
  }
}

TEST(Facts, RemoveAReshapeOnlyIfTheSizesAreTheSameInEveryRun) {
  GraphBuilder graph;
  graph.Add("h", "Neg", {graph.Input("x", kFloat, Shape{-1, -1})});
  graph.Add("same", "Reshape", {"h", graph.Add("own", "Shape", {"x"})});
  graph.Add("other", "Reshape", {"h", graph.Add("foreign", "Shape", {graph.Input("z", kFloat, Shape{-1, -1})})});
  const NamedTensors feeds = {{"x", Tensor(kFloat, {2, 3})}, {"z", Tensor(kFloat, {3, 2})}};
  EXPECT_EQ(OpsOf(graph.Run(feeds, {"same"}, {.device = "cpu"})), "Neg");
  EXPECT_EQ(graph.Run(feeds, {"other"}).outputs[0].shape(), (Shape{3, 2}));
}

TEST(Facts, DoNotHideTheFaultOfATensorThatIsOnlyMeasured) {
  GraphBuilder graph;
  graph.Add("sum", "AddV2", {graph.Input("a", kFloat, Shape{-1}), graph.Input("b", kFloat, Shape{3})});
  graph.Add("y", "Shape", {"sum"});
  EXPECT_THAT(graph.Run({{"a", Floats({1})}, {"b", Floats({1, 2, 3})}}, {"y"}).outputs[0].ToVector<int32_t>(),
              ElementsAre(3));
  EXPECT_THAT(RunError(graph, {{"a", Floats({1, 2})}, {"b", Floats({1, 2, 3})}}, {"y"}), Says("'sum'"));
}

TEST(Facts, DoNotTakeALoopVariablesFirstSizeForAllItsSizes) {
  GraphBuilder graph;
  Repeat(graph, "loop", graph.Const(Tensor::Scalar(3)), graph.Input("x", kFloat, Shape{2}),
         [&](const std::string& value) {
           return graph.Add("twice", "ConcatV2",
                            {value, value, Enter(graph, "loop", graph.Const(Tensor::Scalar(0)), true)});
         });
  graph.Add("y", "Shape", {"loop/exit"});
  EXPECT_THAT(graph.Run({{"x", Floats({1, 2})}}, {"y"}).outputs[0].ToVector<int32_t>(), ElementsAre(16));
}

TEST(Facts, KnowTheElementsOfATensorArrayThatOneScatterFills) {
  GraphBuilder graph;
  const AttrMap floats = {{"dtype", Attr::Type(kFloat)}};
  const std::string x = graph.Input("x", kFloat, Shape{2, 3});
  for (const auto& [name, size] : {std::pair<std::string, int>("full", 2), {"other", 2}, {"roomy", 3}}) {
    graph.Add(name, "TensorArrayV3", {graph.Const(Tensor::Scalar(size))}, floats);
    graph.Add(name + "/flow", "TensorArrayScatterV3", {name, graph.Const(Ints({0, 1})), x, name + ":1"});
  }
  const auto shape_read = [&](const std::string& array, const std::string& flow) {
    const std::string read =
        graph.Add(array + flow, "TensorArrayReadV3", {array, graph.Const(Tensor::Scalar(0)), flow}, floats);
    return graph.Load().Describe(read).shape;
  };
  EXPECT_EQ(shape_read("full", "full/flow"), Shape{3});
  EXPECT_EQ(shape_read("other", "full/flow"), std::nullopt);
  EXPECT_EQ(shape_read("roomy", "roomy/flow"), std::nullopt);
}

TEST(Dump, ShowsTheGraphAfterEachPass) {
  GraphBuilder graph;
  graph.Add(
      "y", "Relu",
      {graph.Add("dense", "MatMul", {graph.Input("x", kFloat, Shape{-1, 2}), graph.Const(Tensor(kFloat, {2, 3}))})});
  const Session session(graph.Load(), {.device = "cpu"});
  for (const std::string& pass : Passes())
    EXPECT_THAT(session.Dump(pass, {"x"}, {"y"}), Says("MatMul(%0, %1)")) << pass;
  EXPECT_THAT(session.Dump("infer", {"x"}, {"y"}), Says("%3 = Relu(%2) -> float32[s1,3]  # y"));
  EXPECT_THAT(session.Dump("epilogues", {"x"}, {"y"}), Says("Relu} -> float32[s1,3]  # dense", "fetch %2"));
  EXPECT_THAT(ErrorOf([&] { session.Dump("melt", {"x"}, {"y"}); }), Says("no pass 'melt'", "epilogues"));
}

TEST(Weights, ThatAreFoldedOrScaledAreHeldOnceForAllPlans) {
  std::mt19937 random(1);
  GraphBuilder graph;
  const std::string folded = graph.Add(
      "turned", "Transpose",
      {graph.Add("negated", "Neg", {graph.Const(RandomFloats({64, 64}, random))}), graph.Const(Ints({1, 0}))});
  graph.Add(
      "scaled", "Mul",
      {graph.Add("dense", "MatMul", {graph.Input("x", kFloat), folded}), graph.Const(RandomFloats({64}, random))});
  graph.Add("y", "Softmax", {"scaled"});
  const Model::Impl model({.graph = graph.def}, {});
  for (const char* disabled : {"mkl", "tuned"}) {
    const auto plan_for = [&](const char* fetch) {
      return model.PlanFor({model.FindAll({"x"}, {fetch}, {}), OptimizationSet::Without({disabled})});
    };
    const auto weights_of = [](const Plan& plan) {
      return plan.graph.ConstantAt(plan.graph[plan.program.steps[0].node].inputs[1])->raw_data();
    };
    EXPECT_EQ(weights_of(*plan_for("y")), weights_of(*plan_for("scaled"))) << disabled;
  }
}

int64_t ResidentBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST(Weights, AreNotCopiedForASecondSetOfFetches) {
  constexpr int64_t kQuarterOfItsWeights = 24 << 20;
  const bench::SeededModel sample = bench::ResNet50();
  for (const char* disabled : {"mkl", "tuned"}) {
    Session session(sample.graph.Load(), {.device = "cpu", .disable = {disabled}});
    session.Run(sample.feeds, {"logits"});
    malloc_trim(0);
    const int64_t before = ResidentBytes();
    session.Run(sample.feeds, {"probabilities"});
    malloc_trim(0);
    const int64_t taken = ResidentBytes() - before;
    RecordProperty(std::string("bytes_without_") + disabled, std::to_string(taken));
    EXPECT_LT(taken, kQuarterOfItsWeights) << disabled;
  }
}

TEST(StorageTypes, HalfProductsRunAsFloat32BetweenCasts) {
  std::mt19937 random(1);
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    GraphBuilder graph;
    graph.Add("y", "MatMul", {graph.Input("x", dtype), graph.Const(RandomFloats({40, 24}, random).As(dtype))});
    const NamedTensors feeds = {{"x", RandomFloats({7, 40}, random).As(dtype)}};
    const Ran ran = graph.Run(feeds, {"y"}, {.device = "cpu"});
    EXPECT_EQ(OpsOf(ran), "Cast MatMul Cast");
    const Ran plain = graph.Run(feeds, {"y"}, {.device = "cpu", .disable = {"all"}});
    EXPECT_EQ(Mismatch(ran.outputs[0], plain.outputs[0], dtype == DType::kFloat16 ? 1e-3 : 8e-3), "");
  }
}

TEST(Messages, CallAFeedByTheNameThatItWasGiven) {
  GraphBuilder graph;
  graph.Add("y", "Neg", {graph.Input("x", kFloat, Shape{2})});
  EXPECT_THAT(RunError(graph, {{"x:0", Floats({1, 2, 3})}}, {"y"}), Says("input 'x:0' takes float32 [2]"));
  Session session(Model::Load(TestModel("saved_v1")));
  EXPECT_THAT(ErrorOf([&] { session.Run({{"features", Floats({1})}}, {"scores"}); }), Says("input 'features' takes"));
}

}  // namespace
}  // namespace tfmini::test

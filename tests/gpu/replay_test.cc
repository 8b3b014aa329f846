// Runs that are replayed as CUDA graphs give what the CPU gives, whatever changes between them.
#include <set>

#include "tests/gpu/gpu_testing.h"
#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

using bench::LstmForm;
using testing::HasSubstr;
using Feeds = std::vector<Tensor>;

constexpr char kReplayed[] = ", replayed in graph ";

// One call on the card and on the CPU.
class Twins {
 public:
  Twins(const GraphBuilder& graph, const Names& feeds, const Names& fetches, const SessionOptions& options = OnGpu())
      : Twins(graph.Load(), feeds, fetches, options) {}
  Twins(const Model& model, const Names& feeds, const Names& fetches, const SessionOptions& options = OnGpu())
      : gpu(Session(model, options).Prepare(feeds, fetches)),
        cpu_(Session(model, {.device = "cpu", .threads = 1}).Prepare(feeds, fetches)) {}

  void Check(const Feeds& feeds) {
    gpu.Run(feeds, results_);
    const std::vector<Tensor> expected = cpu_.Run(feeds);
    ++runs_;
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(Mismatch(results_[i].ToHost(), expected[i], 2e-4), "") << "run " << runs_ << ", output " << i;
    }
  }

  bool Replayed(const std::string& node) const {
    return Ran{.steps = gpu.Explain()}.StepOf(node).kernel.find(kReplayed) != std::string::npos;
  }

  // The graphs that hold the card's steps. "none" stands for those that were not replayed.
  std::set<std::string> Graphs() const {
    std::set<std::string> graphs;
    for (const StepInfo& step : gpu.Explain()) {
      const size_t at = step.kernel.find(kReplayed);
      if (step.backend == "gpu") graphs.insert(at == std::string::npos ? "none" : step.kernel.substr(at));
    }
    return graphs;
  }
  bool IsOneGraph() const { return Graphs().size() == 1 && !Graphs().contains("none"); }

  Call gpu;

 private:
  Call cpu_;
  std::vector<Tensor> results_;
  int runs_ = 0;
};

class GpuReplay : public GpuTest {
 protected:
  GpuReplay() { graph_.Input("x", kFloat, Shape{-1, 8}); }

  Tensor Rows(int64_t count) { return RandomFloats({count, 8}, random_); }

  // Three steps that no pass joins. The result is called `name`. In a loop, `loop` names that.
  std::string Layers(const std::string& name, std::string x, const std::string& loop = "") {
    for (const char* suffix : {"/first", "/second"}) {
      const std::string weights = graph_.Const(Rows(8));
      x = graph_.Add(name + suffix, "MatMul", {x, loop.empty() ? weights : Enter(graph_, loop, weights, true)});
    }
    return graph_.Add(name, "Softmax", {x});
  }

  GraphBuilder graph_;
  std::mt19937 random_{1};
};

TEST_F(GpuReplay, TheTenthRunIsRightWithOtherInputsAndAfterAChangeOfShape) {
  for (const LstmForm form : {LstmForm::kCudnnRnn, LstmForm::kTensorArrayLoop, LstmForm::kTensorListLoop}) {
    for (const Names& disable : {Names{}, Names{"recurrent"}}) {
      SCOPED_TRACE(fmt::format("form {} with {} disabled", static_cast<int>(form), disable.size()));
      const bench::SeededModel lstm = bench::Lstm(form, {.features = 8, .units = 32});
      Twins twins(lstm.graph.Load(), {"input"}, lstm.fetches, {.device = "gpu", .disable = disable});
      for (const Shape& shape : {Shape{2, 7, 8}, Shape{3, 5, 8}, Shape{2, 7, 8}}) {
        for (int run = 0; run < 10; ++run) twins.Check({RandomFloats(shape, random_)});
        EXPECT_TRUE(twins.IsOneGraph());
      }
    }
  }
}

TEST_F(GpuReplay, ShapeArithmeticSplitsNoGraph) {
  const bench::SeededModel bert = bench::Bert({.tokens = 9, .layers = 2, .hidden = 48, .vocabulary = 99});
  Twins twins(bert.graph.Load(), {"input_ids", "input_mask", "segment_ids"}, bert.fetches);
  const auto ints = [this](int64_t batch, uint32_t end) {
    Tensor values(DType::kInt32, {batch, 9});
    for (int64_t i = 0; i < values.size(); ++i)
      values.data<int32_t>()[i] = i % 9 == 0 ? 1 : static_cast<int32_t>(random_() % end);
    return values;
  };
  for (const int64_t batch : {1, 3, 1}) {
    for (int run = 0; run < 10; ++run) twins.Check({ints(batch, 99), ints(batch, 2), ints(batch, 2)});
    EXPECT_TRUE(twins.IsOneGraph());
  }
}

TEST_F(GpuReplay, AConvolutionalNetworkIsOneGraphUnlessThatIsSwitchedOff) {
  const bench::SeededModel sample = bench::MobileNetV2();
  const Model model = sample.graph.Load();
  Twins on(model, {"input"}, sample.fetches);
  Twins off(model, {"input"}, sample.fetches, {.device = "gpu", .disable = {"capture"}});
  for (const int64_t batch : {1, 1, 1, 2, 2, 2, 1}) {
    const Tensor image = RandomFloats({batch, 224, 224, 3}, random_);
    on.Check({image});
    off.Check({image});
  }
  EXPECT_TRUE(on.IsOneGraph());
  EXPECT_THAT(off.Graphs(), ElementsAre("none"));
}

TEST_F(GpuReplay, FollowsFedBranchesAndCounts) {
  graph_.Input("n", DType::kInt32, Shape{});
  graph_.Add("fork", "Switch", {Layers("stem", "x"), graph_.Input("p", DType::kBool, Shape{})});
  const std::string looped = Repeat(graph_, "loop", "n", graph_.Add("taken", "Identity", {"fork:1"}),
                                    [&](const std::string& value) { return Layers("body", value, "loop"); });
  Layers("y", graph_.Add("join", "Merge", {Layers("other", "fork:0"), looped}));
  Twins twins(graph_, {"x", "p", "n"}, {"y", "join:1"});
  for (int run = 0; run < 60; ++run) {
    twins.Check({Rows(1 + run % 2), Tensor::Scalar(run % 3 != 0), Tensor::Scalar(run / 30 * 2)});
  }
  EXPECT_TRUE(twins.Replayed("stem") && twins.Replayed("y"));
}

TEST_F(GpuReplay, ABranchOnTheCardsResultLiesBetweenGraphs) {
  const std::string mean = graph_.Add("mean", "Mean", {Layers("stem", "x"), graph_.Const(Ints({0}))});
  const std::string best = graph_.Add("best", "ArgMax", {mean, graph_.Const(Tensor::Scalar(0))});
  graph_.Add("fork", "Switch", {"stem", graph_.Add("p", "Less", {best, graph_.Const(Tensor::Scalar<int64_t>(4))})});
  graph_.Add("y", "Merge", {Layers("left", "fork:0"), Layers("right", "fork:1")});
  Twins twins(graph_, {"x"}, {"y", "p"});
  for (int run = 0; run < 40; ++run) twins.Check({Rows(1)});
  EXPECT_TRUE(twins.Replayed("stem") && (twins.Replayed("left") || twins.Replayed("right")));
  EXPECT_EQ(twins.Graphs().size(), 2);
}

// The count never repeats, so only the body is replayed. Its result must outlive the next replay.
TEST_F(GpuReplay, ALoopsBodyIsReplayedWhereTheWholeLoopIsNot) {
  graph_.Input("n", DType::kInt32, Shape{});
  const std::string stem = Layers("stem", "x");
  Repeat(graph_, "loop", "n", stem, [&](const std::string& value) {
    const std::string sum = graph_.Add("sum", "AddV2", {value, Enter(graph_, "loop", stem, true)});
    return graph_.Add("next", "Sub", {Layers("body", sum, "loop"), value});
  });
  Twins twins(graph_, {"x", "n"}, {"loop/exit", "stem"});
  for (int run = 0; run < 10; ++run) twins.Check({Rows(2), Tensor::Scalar(run)});
  EXPECT_TRUE(twins.Replayed("body"));
  EXPECT_FALSE(twins.Replayed("stem"));
}

TEST_F(GpuReplay, AFedShapeIsHeededAndAFedFactorNeedsNoFurtherGraph) {
  graph_.Add("scaled", "Mul", {Layers("stem", "x"), graph_.Input("factor", kFloat, Shape{})});
  graph_.Add("y", "Softmax",
             {graph_.Add("cut", "Reshape", {"scaled", graph_.Input("shape", DType::kInt32, Shape{2})})});
  Twins twins(graph_, {"x", "factor", "shape"}, {"y"});
  for (int run = 0; run < 10; ++run) twins.Check({Rows(2), Tensor::Scalar<float>(run), Ints({2 << (run % 3), -1})});
  EXPECT_TRUE(twins.IsOneGraph());
}

TEST_F(GpuReplay, StatefulStepsRunEveryTime) {
  graph_.Add("total", "VariableV2", {}, {{"dtype", Attr::Type(kFloat)}, {"shape", Attr::OfShape(Shape{2, 8})}});
  graph_.Add("total/init", "Assign", {"total", graph_.Const(Rows(2))});
  InitializeOnLoad(graph_, "total");
  Layers("y", graph_.Add("add", "AssignAdd", {"total", Layers("stem", "x")}));
  Twins twins(graph_, {"x"}, {"y", "add"});
  for (int run = 0; run < 10; ++run) twins.Check({Rows(2)});
  EXPECT_TRUE(twins.Replayed("stem") && twins.Replayed("y"));
}

TEST_F(GpuReplay, ResultsOutliveLaterReplays) {
  Layers("y", "x");
  const Model model = graph_.Load();
  Call cpu = Session(model, {.device = "cpu"}).Prepare({"x"}, {"y"});
  for (const bool on_device : {false, true}) {
    Call call = Session(model, {.device = "gpu", .results_on_device = on_device}).Prepare({"x"}, {"y"});
    std::vector<std::pair<Tensor, Tensor>> held;
    std::vector<Tensor> results;
    for (int run = 0; run < 10; ++run) {
      const Tensor x = Rows(3);
      call.Run({run % 2 == 0 ? x : x.ToDevice()}, results);
      held.emplace_back(x, results[0]);
    }
    for (const auto& [x, y] : held) EXPECT_EQ(Mismatch(y.ToHost(), cpu.Run({x})[0], 1e-4), "");
  }
}

TEST_F(GpuReplay, GivesTheFirstRunsBitsWhereverAFeedLies) {
  graph_.Add("total", "Sum", {"x", graph_.Const(Ints({0}))});
  Layers("y", "x");
  Call call = Session(graph_.Load(), {.device = "gpu", .deterministic = true}).Prepare({"x"}, {"y", "total"});
  const Tensor memory = Rows(1001).ToDevice();
  for (const int64_t offset : {0, 1, 2}) {
    const Tensor x = ViewOf(memory, {1000, 8}, offset);
    const std::vector<Tensor> first = call.Run({x});
    for (int run = 0; run < 3; ++run) EXPECT_TRUE(std::ranges::equal(call.Run({x}), first, AreIdentical)) << offset;
    EXPECT_THAT(call.Explain().back().kernel, HasSubstr(kReplayed));
  }
}

TEST_F(GpuReplay, PinnedFeedsAndResultsOfAnySizeGoStraightThrough) {
  graph_.Add("sum", "AddV2", {Layers("y", "x"), "x"});
  const Model model = graph_.Load();
  Call cpu = Session(model, {.device = "cpu"}).Prepare({"x"}, {"y", "sum"});
  Call call = Session(model, OnGpu()).Prepare({"x"}, {"y", "sum"});
  for (const int64_t rows : {1, 3001, 200001}) {
    Tensor pinned = PinnedTensor(kFloat, {rows, 8});
    for (int run = 0; run < 6; ++run) {
      const Tensor x = Rows(rows);
      CopyElements(x, 0, pinned, 0, x.size());
      // The first result may even take the feed's place.
      std::vector<Tensor> results = {Tensor::Borrow(kFloat, x.shape(), pinned.raw_data()), Tensor()};
      call.Run({run % 2 == 0 ? pinned : x}, results);
      const std::vector<Tensor> expected = cpu.Run({x});
      EXPECT_EQ(Mismatch(pinned, expected[0], 1e-4) + Mismatch(results[1], expected[1], 1e-4), "") << rows << " rows";
    }
  }
}

TEST_F(GpuReplay, AReplayReportsABadIndexAndTheSessionGoesOn) {
  graph_.Input("ids", DType::kInt32, Shape{1, 2});
  graph_.Add("lookup", "GatherV2", {Layers("table", "x"), "ids", graph_.Const(Tensor::Scalar(0))});
  Twins twins(graph_, {"x", "ids"}, {"lookup"});
  for (int run = 0; run < 6; ++run) {
    twins.Check({Rows(3), Ints({run % 3, 1}).Reshaped({1, 2})});
    const std::string error = ErrorOf([&] { twins.gpu.Run({Rows(3), Ints({0, 70 + run}).Reshaped({1, 2})}); });
    EXPECT_THAT(error, testing::AllOf(HasSubstr("'lookup'"), HasSubstr(std::to_string(70 + run))));
  }
  EXPECT_TRUE(twins.IsOneGraph());
}

// The card's GatherNd takes index tuples of a few numbers only.
TEST_F(GpuReplay, ATripToTheHostIsNotRecorded) {
  const std::string deep =
      graph_.Add("deep", "Reshape", {Layers("stem", "x"), graph_.Const(Ints({2, 2, 2, 1, 1, 1, 1, 1, 1, 1}))});
  graph_.Add("y", "GatherNd", {deep, graph_.Const(Ints({1, 0, 1, 0, 0, 0, 0, 0, 0, 0}))});
  Twins twins(graph_, {"x"}, {"y"});
  for (int run = 0; run < 10; ++run) twins.Check({Rows(1)});
  std::string steps;
  for (const StepInfo& step : twins.gpu.Explain()) steps += Describe(step);
  EXPECT_THAT(steps, testing::AllOf(HasSubstr("by way of the host"), HasSubstr("CUDA graph (gpu): ")));
  EXPECT_THAT(twins.Graphs(), ElementsAre("none"));
}

TEST_F(GpuReplay, OneShapeIsReplayedAmongMoreThanTheKernelsRemember) {
  const std::string image = graph_.Add("image", "Reshape", {"x", graph_.Const(Ints({1, -1, 2, 4}))});
  graph_.Add("conv", "Conv2D", {image, graph_.Const(RandomFloats({3, 2, 4, 8}, random_))},
             {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  Layers("y", graph_.Add("rows", "Reshape", {"conv", graph_.Const(Ints({-1, 8}))}));
  Twins twins(graph_, {"x"}, {"y"});
  for (int round = 0; round < 2; ++round) {
    for (int run = 0; run < 20; ++run) twins.Check({Rows(3)});
    EXPECT_TRUE(twins.IsOneGraph());
    for (int run = 0; run < 60; ++run) twins.Check({Rows(4 + run / 3)});
  }
}

}  // namespace
}  // namespace tfmini::test

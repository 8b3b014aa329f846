// Loops over recurrent cells, replaced and as they are.
#include "bench/models/models.h"
#include "registry/ops/recurrent_spec.h"
#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"
#include "tests/support/recurrent_loops.h"

namespace tfmini::test {
namespace {

using testing::HasSubstr;

const SessionOptions kOnHost = {.device = "cpu", .threads = 1};

// A network as TensorFlow or Keras froze it.
struct FrozenNetwork {
  explicit FrozenNetwork(const NodeDef& entry)
      : model(Model::FromBytes(entry.attrs.String("graph").data(), entry.attrs.String("graph").size())),
        fetches(entry.attrs.Strings("fetches")) {
    for (const std::string& name : entry.attrs.Strings("feed_names")) {
      feeds.emplace_back(name, entry.attrs.Find("feeds")->tensors[feeds.size()].Expand());
    }
  }

  NamedTensors FeedsOf(int64_t steps, const std::vector<int32_t>& lengths, int64_t state_rows) const {
    std::mt19937 random(1);
    NamedTensors made = feeds;
    for (auto& [name, value] : made) {
      value = name == "lengths" ? Ints(lengths)
              : name == "x"     ? RandomFloats({std::ssize(lengths), steps, 2}, random)
                                : RandomFloats({state_rows, value.dim(1)}, random);
    }
    return made;
  }

  Model model;
  Names fetches;
  NamedTensors feeds;
};

std::vector<NodeDef> FrozenEntries() {
  std::vector<NodeDef> entries;
  for (const auto& [suite, path] : GoldenSuites()) {
    if (!suite.starts_with("recurrent_")) continue;
    for (NodeDef& entry : ReadSuite(path)) {
      entry.name = suite + "/" + entry.name;
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

TEST(RecurrentLoops, FrozenNetworksBecomeOneStepForEachLayer) {
  const std::vector<NodeDef> entries = FrozenEntries();
  ASSERT_FALSE(entries.empty());
  for (const NodeDef& entry : entries) {
    SCOPED_TRACE(entry.name);
    const FrozenNetwork network(entry);
    Ran ran;
    EXPECT_EQ(DifferenceFromLoops(network.model, network.feeds, network.fetches, kOnHost, &ran), "");
    EXPECT_EQ(CountLayers(ran), entry.attrs.Int("layers"));
    const auto is_loop_work = [](const StepInfo& step) {
      return step.loop_depth > 0 || step.op == "MatMul" || step.op.starts_with("TensorList") ||
             step.op.starts_with("TensorArray");
    };
    EXPECT_EQ(std::ranges::any_of(ran.steps, is_loop_work), CountLayers(ran) == 0);
    if (entry.name.ends_with("bidi_gru_lengths") || entry.name.ends_with("keras_bidi")) {
      for (const char* op : {"Transpose", "ReverseSequence", "ReverseV2", "Split"})
        EXPECT_EQ(CountOps(ran.steps, op), 0) << op;
    }
  }
}

TEST(RecurrentLoops, FrozenNetworksKeepTheirAnswersAndErrorsAtTheEdges) {
  for (const NodeDef& entry : FrozenEntries()) {
    if (entry.attrs.Int("layers") == 0) continue;
    const FrozenNetwork network(entry);
    const std::pair<const char*, NamedTensors> edges[] = {{"all lengths 0", network.FeedsOf(5, {0, 0, 0}, 3)},
                                                          {"a length beyond", network.FeedsOf(5, {9, 1, 5}, 3)},
                                                          {"a negative length", network.FeedsOf(5, {-1, 2, 3}, 3)},
                                                          {"no steps", network.FeedsOf(0, {0, 0, 0}, 3)},
                                                          {"an empty batch", network.FeedsOf(5, {}, 0)},
                                                          {"one row of state", network.FeedsOf(5, {5, 5, 5}, 1)},
                                                          {"too few rows", network.FeedsOf(5, {5, 5, 5}, 2)}};
    for (const auto& [what, feeds] : edges) {
      EXPECT_EQ(DifferenceFromLoops(network.model, feeds, network.fetches, kOnHost), "") << entry.name << ", " << what;
    }
  }
}

TEST(RecurrentLoops, TheBenchmarksLoopsAreReplaced) {
  const bench::LstmSizes sizes = {.batch = 2, .steps = 5, .features = 3, .units = 4};
  const std::pair<bench::SeededModel, int> samples[] = {{bench::Lstm(bench::LstmForm::kTensorArrayLoop, sizes), 2},
                                                        {bench::Lstm(bench::LstmForm::kTensorListLoop, sizes), 2},
                                                        {bench::BidirectionalGru({.layers = 3}), 3}};
  for (const auto& [sample, layers] : samples) {
    Ran ran;
    EXPECT_EQ(DifferenceFromLoops(sample.graph.Load(), sample.feeds, sample.fetches, kOnHost, &ran), "");
    EXPECT_EQ(CountLayers(ran), layers);
  }
}

// Threads share out the units of the wide layer, and the sequences of the long batch.
TEST(RecurrentLoops, AnyNumberOfThreadsAgreesWithTheLoopAndRepeatsItsBits) {
  for (const auto& [units, steps, batch] : {std::tuple(1, 3, 2), {21, 4, 230}, {203, 110, 1}, {150, 9, 13}}) {
    for (const CellLoop& loop : CellLoops(7, units)) {
      SCOPED_TRACE(
          fmt::format("{} units, kind {}, limit {}", units, static_cast<int>(loop.kind), static_cast<int>(loop.limit)));
      const Model model = loop.Write().Load();
      const NamedTensors feeds = loop.Feeds(steps, batch);
      for (const int threads : {1, 2, 5}) {
        const SessionOptions options = {.device = "cpu", .threads = threads};
        Ran ran;
        ASSERT_EQ(DifferenceFromLoops(model, feeds, loop.Fetches(), options, &ran), "") << threads << " threads";
        ASSERT_EQ(CountLayers(ran), 1);
        const Ran again = RunModel(model, feeds, loop.Fetches(), options);
        EXPECT_TRUE(std::ranges::equal(ran.outputs, again.outputs, AreIdentical)) << threads << " threads";
      }
    }
  }
}

NodeDef& NodeNamed(GraphBuilder& graph, const std::string& name) {
  return *std::ranges::find(graph.def.nodes, name, &NodeDef::name);
}

// The layers of a run that succeeds, and agrees with the loop.
int64_t LayersOf(const GraphBuilder& graph, const NamedTensors& feeds, const Names& fetches = {"y", "last_h"}) {
  Ran ran;
  EXPECT_EQ(DifferenceFromLoops(graph.Load(), feeds, fetches, kOnHost, &ran), "");
  EXPECT_EQ(ran.outputs.size(), fetches.size()) << RunError(graph, feeds, fetches);
  return CountLayers(ran);
}

NamedTensors With(NamedTensors feeds, const std::string& name, const Tensor& value) {
  std::erase_if(feeds, [&](const auto& feed) { return feed.first == name; });
  feeds.emplace_back(name, value);
  return feeds;
}

TEST(RecurrentLoops, WeightsMayGoRoundTheLoop) {
  const CellLoop loop = {.weights_go_round = true};
  GraphBuilder graph = loop.Write();
  EXPECT_EQ(LayersOf(graph, loop.Feeds(4, 2)), 1);
  graph.Add("last_weights", "Exit", {"weights_0/switch"});
  const Names fetches = {"y", "last_weights"};
  const Ran plain = graph.Run(loop.Feeds(4, 2), fetches, {.disable = {"all"}});
  const Ran ran = graph.Run(loop.Feeds(4, 2), fetches);
  for (size_t i = 0; i < fetches.size(); ++i) EXPECT_EQ(Mismatch(ran.outputs[i], plain.outputs[i], 1e-4), "");
}

TEST(RecurrentLoops, NearMissesStayLoops) {
  const CellLoop loop = {.limit = CellLoop::Limit::kLengths};
  const NamedTensors feeds = With(loop.Feeds(4, 2), "x", CellLoop().Feeds(4, 2)[0].second);
  const GraphBuilder graph = loop.Write();
  EXPECT_EQ(LayersOf(graph, feeds), 1);
  for (const char* name : {"start", "stride", "bound"})
    EXPECT_EQ(LayersOf(graph, With(feeds, name, Tensor::Scalar(2))), 0) << name;
  EXPECT_EQ(LayersOf(graph, With(feeds, "weights_0", Tensor(kFloat, {3, 5}))), 0);
  EXPECT_EQ(LayersOf(graph, With(feeds, "new_h", Tensor(kFloat, {2, 5}))), 0);

  const std::pair<const char*, const char*> rewirings[] = {
      {"output", "new_h"}, {"output", "h/now"}, {"output", "c/now"}, {"h/next", "new_h"}, {"h/next", "output"}};
  for (const auto& [node, input] : rewirings) {
    GraphBuilder changed = graph;
    NodeNamed(changed, node).inputs = {input};
    EXPECT_EQ(LayersOf(changed, feeds), 0) << node << " from " << input;
  }

  GraphBuilder measured = graph;
  measured.Add("count", "TensorListLength", {"last_list"});
  EXPECT_EQ(LayersOf(measured, feeds, {"y", "count"}), 0);
}

TEST(RecurrentLoops, AssertionsStillFire) {
  const CellLoop loop;
  for (const bool inside : {false, true}) {
    GraphBuilder graph = loop.Write();
    std::string ok = graph.Input("ok", DType::kBool);
    if (inside) ok = Enter(graph, "rnn", ok, true);
    graph.Add("check", "Assert", {ok, ok});
    NodeNamed(graph, inside ? "output" : "bound").inputs.emplace_back("^check");
    EXPECT_EQ(LayersOf(graph, With(loop.Feeds(4, 2), "ok", Tensor::Scalar(true))), inside ? 0 : 1);
    EXPECT_THAT(RunError(graph, With(loop.Feeds(4, 2), "ok", Tensor::Scalar(false)), {"y"}), HasSubstr("'check'"));
  }
}

TEST(RecurrentLoops, ALayerStaysInItsBranch) {
  const CellLoop loop;
  GraphBuilder graph = loop.Write();
  graph.Add("fork", "Switch", {"h", graph.Input("taken", DType::kBool)});
  graph.Add("pivot", "Identity", {"fork:1"});
  for (NodeDef& node : graph.def.nodes) {
    if (node.op == "Enter") node.inputs.emplace_back("^pivot");
  }
  graph.Add("either", "Merge", {"last_h", "fork"});
  for (const bool taken : {false, true}) {
    EXPECT_EQ(LayersOf(graph, With(loop.Feeds(4, 2), "taken", Tensor::Scalar(taken)), {"either"}), 1);
  }
}

TEST(RecurrentLoops, ErrorsAreThoseOfTheLoop) {
  const CellLoop loop = {.limit = CellLoop::Limit::kLengths};
  const GraphBuilder graph = loop.Write();
  const NamedTensors misfits = {{"x", Tensor(kFloat, {4, 2, 6})},
                                {"x", Tensor(kFloat, {4, 2})},
                                {"c", Tensor(kFloat, {2, 4})},
                                {"lengths", Ints({1, 2, 3})}};
  for (const auto& [name, value] : misfits) {
    const NamedTensors feeds = With(loop.Feeds(4, 2), name, value);
    const std::string error = RunError(graph, feeds, {"y"});
    EXPECT_THAT(error, HasSubstr("node '"));
    EXPECT_EQ(error, ErrorOf([&] { graph.Run(feeds, {"y"}, {.disable = {"recurrent"}}); }));
  }
}

TEST(RecurrentLoops, WhatOnlyTheLoopBroadcastsRunsAsTheLoop) {
  const CellLoop plain;
  const NamedTensors one_sequence = With(plain.Feeds(4, 3), "x", plain.Feeds(4, 1)[0].second);
  EXPECT_EQ(LayersOf(plain.Write(), one_sequence), 0);
  EXPECT_EQ(LayersOf(plain.Write(), With(plain.Feeds(4, 3), "c", Tensor(kFloat, {3, 1}))), 0);

  const CellLoop with_lengths = {.limit = CellLoop::Limit::kLengths};
  EXPECT_EQ(LayersOf(with_lengths.Write(), With(plain.Feeds(4, 3), "lengths", Tensor::Scalar(2))), 0);

  const CellLoop masked = {.limit = CellLoop::Limit::kMask};
  EXPECT_EQ(LayersOf(masked.Write(), With(plain.Feeds(4, 3), "mask", masked.Feeds(6, 3).back().second)), 0);

  GraphBuilder measured = plain.Write();
  measured.Add("shape", "Shape", {"last_h"});
  EXPECT_THAT(measured.Run(one_sequence, {"shape"}).outputs[0].ToVector<int32_t>(), ElementsAre(3, 5));
}

TEST(RecurrentLoops, ARunThatNeedsTheLoopHasItsEffectsOnceAndSlowsNoOtherRun) {
  const CellLoop loop = {.kind = CellKind::kSimple};
  GraphBuilder graph = loop.Write();
  graph.Add("runs", "VariableV2", {}, {{"dtype", Attr::Type(DType::kInt32)}, {"shape", Attr::OfShape(Shape())}});
  graph.Add("runs/init", "Assign", {"runs", graph.Const(Tensor::Scalar(0))});
  InitializeOnLoad(graph, "runs");
  graph.Add("count", "AssignAdd", {"runs", graph.Const(Tensor::Scalar(1))});
  NodeNamed(graph, "bound").inputs.emplace_back("^count");
  Call call = Session(graph.Load(), kOnHost).Prepare({"x", "h"}, {"last_h", "count"});
  int32_t runs = 0;
  for (const int64_t batch : {3, 1, 1, 3, 1}) {
    const std::vector<Tensor> results = call.Run({Tensor(kFloat, {4, batch, 3}), Tensor(kFloat, {3, 5})});
    EXPECT_EQ(*results[1].data<int32_t>(), ++runs);
    EXPECT_EQ(CountOps(call.Explain(), "_Recurrent"), batch == 3 ? 1 : 0);
  }
}

}  // namespace
}  // namespace tfmini::test

// What a plug-in reaches beyond its tensors, and the extensions that are built on that.
#include <cmath>

#include "tests/plugins/plugin_testing.h"
#include "tests/support/golden.h"
#include "tfmini/custom_op.h"
#include "tfmini/io.h"

namespace tfmini::test {
namespace {

using plugin::Context;
using plugin::Op;
using testing::HasSubstr;

struct Number {
  static const char* kind() { return "a number"; }
  std::shared_ptr<int32_t> value;
};
struct Other {
  static const char* kind() { return "something else"; }
};

// `init_all_tables` fills the resource while the model loads, and y reads it.
Model Holding(const std::shared_ptr<int32_t>& value, const Op::Function& read, Limits limits = {}) {
  GraphBuilder graph;
  graph.Add("init_all_tables", "FillNumber", {graph.Add("handle", "NumberHandle")});
  graph.Add("y", "ReadNumber", {"handle"});
  const auto fill = [weak = std::weak_ptr(value)](Context& context) {
    context.SetObject(context.input(0), std::make_unique<Number>(Number{weak.lock()}), 4);
  };
  return graph.Load({.ops = {Op("NumberHandle").Output("handle: resource").Stateful().Cpu([](Context& context) {
                               context.OutputResource(0, "n");
                             }),
                             Op("FillNumber").Input("handle: resource").Stateful().Cpu(fill),
                             Op("ReadNumber").Input("handle: resource").Output("y: int32").Stateful().Cpu(read)},
                     .limits = limits});
}

// Gives the number, and leaves the next one.
void Count(Context& context) {
  const int32_t value = *context.GetObject<Number>(context.input(0))->value;
  context.SetObject(context.input(0), std::make_unique<Number>(Number{std::make_shared<int32_t>(value + 1)}), 4);
  *context.Allocate(0, {}).data<int32_t>() = value;
}

std::string ErrorOfReading(const Op::Function& read, Limits limits = {}, const SessionOptions& options = {}) {
  return ErrorOf([&] { RunModel(Holding(std::make_shared<int32_t>(), read, limits), {}, {"y"}, options); });
}

TEST(PluginResources, EachSessionStartsFromWhatLoadingLeft) {
  const auto value = std::make_shared<int32_t>(5);
  {
    const Model model = Holding(value, Count);
    Session first(model);
    EXPECT_EQ(*first.Run({}, {"y"})[0].data<int32_t>(), 5);
    EXPECT_EQ(*first.Run({}, {"y"})[0].data<int32_t>(), 6);
    EXPECT_EQ(*Session(model).Run({}, {"y"})[0].data<int32_t>(), 5);
    EXPECT_EQ(value.use_count(), 2);
  }
  EXPECT_EQ(value.use_count(), 1);
}

TEST(PluginResources, CountAgainstTheMemoryLimit) {
  const auto value = std::make_shared<int32_t>();
  const Limits limits = {.memory_bytes = 1 << 20};
  const auto set = [&value](Context& context) {
    context.SetObject(context.input(0), std::make_unique<Number>(Number{value}), 2 << 20);
  };
  EXPECT_THAT(ErrorOfReading(set, limits), HasSubstr("memory"));
  EXPECT_EQ(value.use_count(), 1);
  EXPECT_THAT(ErrorOfReading([](Context& context) { context.CountMemory(2 << 20); }, limits), HasSubstr("memory"));
}

TEST(PluginResources, AreNotTakenForAnotherKind) {
  EXPECT_THAT(ErrorOfReading([](Context& context) { context.GetObject<Other>(context.input(0)); }),
              HasSubstr("must be something else, but is a number"));
  EXPECT_THAT(ErrorOfReading([](Context& context) { context.TableValues(0); }), HasSubstr("found a number"));
}

TEST(PluginLimits, OnlyTheModelsFilesCanBeRead) {
  const auto read = [](Context& context) {
    size_t size = 0;
    context.ReadFile(TFMINI_SOURCE_DIR "/README.md", size);
  };
  EXPECT_THAT(ErrorOfReading(read), HasSubstr("allow_read"));
}

TEST(PluginLimits, AKernelSeesThatTimeIsUp) {
  const auto spin = [](Context& context) {
    context.ParallelFor(2, 1e9, [&](int64_t /*begin*/, int64_t /*end*/) {
      while (true) context.ThrowIfStopped();
    });
  };
  EXPECT_THAT(ErrorOfReading(spin, {}, {.threads = 2, .timeout_seconds = 0.05}), HasSubstr("time"));
}

TEST(PluginShapes, ARunIsCheckedAgainstThem) {
  const Op op = Op("Custom")
                    .Input("x: int32")
                    .Output("y: int32")
                    .Infer([](Context& context) { context.SetOutputShape(0, {3}); })
                    .Cpu([](Context& context) { context.Allocate(0, {2}); });
  EXPECT_THAT(ErrorOf([&] {
                RunModel(OneNode("Custom").Load({.ops = {op}}), {{"x", Ints({1})}}, {"y"});
              }),
              HasSubstr("[3]"));
}

#ifdef TFMINI_HAS_TREES
TEST(Extensions, ForestsGiveTheirLibrarysAnswers) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(TFMINI_SOURCE_DIR "/tests/data/models/forests")) {
    const Ran ran = RunModel(Model::Load(entry.path() / "model"), ReadNpz(entry.path() / "inputs.npz"), {"y"});
    EXPECT_EQ(Mismatch(ran.outputs[0], ReadNpz(entry.path() / "expected.npz")[0].second, 1e-5), "") << entry.path();
    ++count;
  }
  EXPECT_GE(count, 2);
}
#endif

#ifdef TFMINI_HAS_TEXT
// A SentencePiece unigram model in which "ab" has three times the probability of "a" and "b".
std::string TwoSplittings() {
  const auto piece = [](const std::string& text, float score, char type) {
    const std::string fields = std::string{'\x0a', static_cast<char>(text.size())} + text + '\x15' +
                               std::string(reinterpret_cast<const char*>(&score), sizeof score) + '\x18' + type;
    return std::string{'\x0a', static_cast<char>(fields.size())} + fields;
  };
  return piece("<unk>", 0, 2) + piece("\u2581", -1, 1) + piece("a", -1, 1) + piece("b", -1, 1) +
         piece("ab", std::log(3.0F) - 2, 1);
}

TEST(Extensions, SentencePieceSamplesInProportionToTheScores) {
  constexpr int64_t kCount = 10000;
  for (const int32_t choices : {-1, 2}) {
    GraphBuilder graph;
    const std::string no = graph.Const(Tensor::Scalar(false));
    graph.Add("y", "SentencepieceTokenizeOp",
              {graph.Add("model", "SentencepieceOp", {}, {{"model", Attr::String(TwoSplittings())}}),
               graph.Const(Tensor::From({kCount}, std::vector<std::string>(kCount, "ab"))),
               graph.Const(Tensor::Scalar(choices)), graph.Const(Tensor::Scalar(1.0F)), no, no, no});
    // Within seven standard deviations.
    EXPECT_NEAR(static_cast<double>(graph.Run({}, {"y"}).outputs[0].size()), 2.25 * kCount, 300) << choices;
  }
}
#endif

}  // namespace
}  // namespace tfmini::test

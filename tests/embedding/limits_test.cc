#include "core/work.h"
#include "importers/import.h"
#include "io/wav.h"
#include "tests/embedding/embedding_testing.h"

namespace tfmini::test {
namespace {

constexpr uint64_t kMiB = uint64_t{1} << 20;

using FileLimits = ModelFolderTest;

TEST_F(FileLimits, FileSize) {
  const std::string path = TestModel("frozen.pb");
  const uint64_t size = std::filesystem::file_size(path);
  EXPECT_THAT(Affine(Model::Load(path, {.limits = {.file_bytes = size}})), IsAffine());
  EXPECT_THAT(Refusal(path, {.limits = {.file_bytes = size - 1}}), PassesLimit("file_bytes"));
  EXPECT_THAT(Refusal("/dev/zero", {.limits = {.file_bytes = kMiB}}), PassesLimit("file_bytes"));
  EXPECT_THAT(ErrorOf([&] { ReadBytes(path, {.file_bytes = 1}); }), PassesLimit("file_bytes"));
}

TEST_F(FileLimits, UnpackedSize) {
  const std::string gzipped = TestModel("frozen.pb.gz");
  const uint64_t size = std::filesystem::file_size(TestModel("frozen.pb"));
  EXPECT_THAT(Affine(Model::Load(gzipped, {.limits = {.unpacked_bytes = size}})), IsAffine());
  EXPECT_THAT(Refusal(gzipped, {.limits = {.unpacked_bytes = size - 1}}), PassesLimit("unpacked_bytes"));

  GraphBuilder graph;
  graph.Add("plain", "DecodeCompressed", {graph.Input("x", DType::kString)},
            {{"compression_type", Attr::String("GZIP")}});
  graph.Add("sound", "DecodeWav", {"x"});
  const Model model = graph.Load({.limits = {.unpacked_bytes = 100}});
  const auto decode = [&](const std::string& bytes, const std::string& output) {
    return ErrorOf([&] { RunModel(model, {{"x", Tensor::Scalar(bytes)}}, {output}); });
  };
  EXPECT_THAT(decode(ReadBytes(gzipped), "plain"), PassesLimit("unpacked_bytes"));
  EXPECT_EQ(decode(EncodeWav({Tensor(kFloat, {25, 1}), 8000}), "sound"), "no error");
  EXPECT_THAT(decode(EncodeWav({Tensor(kFloat, {26, 1}), 8000}), "sound"), PassesLimit("unpacked_bytes"));
#ifdef TFMINI_HAS_CODECS
  WritePng(Path("a.png"), Tensor(DType::kUInt8, {10, 10, 3}));
  EXPECT_EQ(ReadPicture(Path("a.png"), 3, {.unpacked_bytes = 300}).size(), 300);
  EXPECT_THAT(ErrorOf([&] { ReadPicture(Path("a.png"), 3, {.unpacked_bytes = 299}); }), PassesLimit("unpacked_bytes"));
#endif
}

TEST_F(FileLimits, NodesInTheFile) {
  for (const char* name : {"frozen.pb", "frozen.pbtxt"}) {
    const auto nodes = static_cast<uint64_t>(Model::Load(TestModel(name)).Inspect().nodes);
    EXPECT_THAT(Affine(Model::Load(TestModel(name), {.limits = {.nodes = nodes}})), IsAffine());
    EXPECT_THAT(Refusal(TestModel(name), {.limits = {.nodes = nodes - 1}}), PassesLimit("nodes"));
  }
}

TEST_F(FileLimits, ParsedMessagesCountAsMemory) {
  std::string text = "node { name: 'a' op: 'NoOp' ";
  for (int i = 0; i < 100'000; ++i) text += "attr {} ";
  EXPECT_THAT(Refusal(Write("a.pbtxt", text + "}"), {.limits = {.memory_bytes = kMiB}}), PassesLimit("memory_bytes"));
}

TEST_F(FileLimits, Nesting) {
  Attr attr = Attr::Int(1);
  for (int i = 0; i < 40; ++i) attr = Attr::Function({"f", std::make_shared<AttrMap>(AttrMap{{"inner", attr}})});
  GraphBuilder graph;
  graph.Add("deep", "NoOp", {}, {{"_hint", attr}});
  const std::string path = Write("deep.pb", ExportGraphDef(graph.def));
  EXPECT_THAT(Refusal(path), PassesLimit("nesting"));
  EXPECT_EQ(Refusal(path, {.limits = {.nesting = 200}}), "no error");
  EXPECT_THAT(Refusal(TestModel("frozen.pbtxt"), {.limits = {.nesting = 2}}), PassesLimit("nesting"));
  EXPECT_THAT(Refusal(path, {.limits = {.nesting = 1001}}), Says("at most 1000"));
}

// Function N calls function N - 1 twice, and function 0 negates.
GraphBuilder DoublingCalls(int levels) {
  GraphBuilder graph;
  std::string callee = "Neg";
  for (int level = 0; level < levels; ++level) {
    const std::string name = "f" + std::to_string(level);
    const AttrMap attrs = level == 0 ? AttrMap{{"T", Attr::Type(kFloat)}} : AttrMap();
    graph.def.functions[name] = {{name, {{"x", kFloat}}, {{"y", kFloat}}},
                                 {{"a", callee, {"x"}, attrs}, {"b", callee, {"a:y:0"}, attrs}},
                                 {{"y", "b:y:0"}}};
    callee = name;
  }
  graph.Add("y", callee, {graph.Input("x", kFloat)});
  return graph;
}

std::string ErrorUnder(const Limits& limits, const GraphBuilder& graph, const NamedTensors& feeds, const char* fetch) {
  return ErrorOf([&] { RunModel(graph.Load({.limits = limits}), feeds, {fetch}, {.device = "cpu"}); });
}

TEST(RunLimits, NodesAfterInliningAndCallDepth) {
  const NamedTensors feeds = {{"x", Floats({1})}};
  EXPECT_THAT(ErrorUnder({.nodes = 1000}, DoublingCalls(60), feeds, "y"), PassesLimit("nodes"));
  EXPECT_EQ(ErrorUnder({.call_depth = 4}, DoublingCalls(4), feeds, "y"), "no error");
  EXPECT_THAT(ErrorUnder({.call_depth = 3}, DoublingCalls(4), feeds, "y"), PassesLimit("call_depth"));
}

TEST(RunLimits, TensorSize) {
  GraphBuilder graph;
  graph.Add("y", "Fill", {graph.Input("n", DType::kInt32), graph.Const(Tensor::Scalar(1.0F))});
  EXPECT_EQ(ErrorUnder({.tensor_bytes = 4000}, graph, {{"n", Ints({1000})}}, "y"), "no error");
  EXPECT_THAT(ErrorUnder({.tensor_bytes = 4000}, graph, {{"n", Ints({1001})}}, "y"),
              AllOf(PassesLimit("tensor_bytes"), Says("'y'", "[1001]")));
}

TEST(RunLimits, SessionsShareTheModelsMemory) {
  GraphBuilder graph;
  graph.Add("y", "Fill", {graph.Input("n", DType::kInt32), graph.Const(Tensor::Scalar(1.0F))});
  const Model model = graph.Load({.limits = {.memory_bytes = 11 * kMiB}});
  // It takes 4 MiB of working memory, which it keeps, and 4 MiB for the result.
  const auto fill = [](Session& session) { return ErrorOf([&] { session.Run({{"n", Ints({1 << 20})}}, {"y"}); }); };
  std::optional<Session> first = OneThread(model);
  Session second = OneThread(model);
  for (int run = 0; run < 3; ++run) EXPECT_EQ(fill(*first), "no error");
  EXPECT_THAT(fill(second), PassesLimit("memory_bytes"));
  first.reset();
  EXPECT_EQ(fill(second), "no error");
}

TEST(RunLimits, PackedWeightsCount) {
  std::mt19937 random(1);
  GraphBuilder graph;
  graph.Add("y", "MatMul", {graph.Input("x", kFloat), graph.Const(RandomFloats({1024, 1024}, random))});
  const NamedTensors feeds = {{"x", Tensor(kFloat, {16, 1024})}};
  EXPECT_THAT(ErrorUnder({.memory_bytes = 6 * kMiB}, graph, feeds, "y"),
              AllOf(PassesLimit("memory_bytes"), Says("'y'")));
  EXPECT_EQ(ErrorUnder({.memory_bytes = 10 * kMiB}, graph, feeds, "y"), "no error");
}

// The loop of AddLoop must pass the limit, and leave the memory free for the next run.
void ExpectGrowthIsBounded(const GraphBuilder& graph, const std::string& fetch) {
  const Model model = graph.Load({.limits = {.memory_bytes = 4 * kMiB}});
  Session session(model, {.device = "cpu", .threads = 1, .timeout_seconds = 20});
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(ErrorOf([&] { session.Run(GoOn(true), {fetch}); }), PassesLimit("memory_bytes"));
    EXPECT_EQ(ErrorOf([&] { OneThread(model).Run(GoOn(false), {fetch}); }), "no error");
    EXPECT_EQ(ErrorOf([&] { session.Run(GoOn(false), {fetch}); }), "no error");
  }
}

Tensor LongText() { return Tensor::Scalar(std::string(20'000, 'a')); }

TEST(RunLimits, AStringThatDoubles) {
  for (const char* op : {"Add", "StringJoin"}) {
    GraphBuilder graph;
    AddLoop(graph, graph.Const(LongText()), DType::kString, [&](const std::string& text) {
      return graph.Add("twice", op, {text, text});
    });
    ExpectGrowthIsBounded(graph, "exit");
  }
}

TEST(RunLimits, AListThatGrows) {
  // The list's own places, small blocks of the arena, and the bytes of strings.
  const std::pair<Tensor, const char*> elements[] = {
      {Floats({1}), "Identity"}, {Tensor(kFloat, {500}), "Neg"}, {LongText(), "StringUpper"}};
  for (const auto& [element, op] : elements) {
    GraphBuilder graph;
    graph.Add("empty", "EmptyTensorList", {graph.Const(Tensor::Scalar(-1)), graph.Const(Tensor::Scalar(-1))},
              {{"element_dtype", Attr::Type(element.dtype())}});
    graph.Add("element", "Switch", {graph.Const(element), graph.Input("go_on", DType::kBool)});
    const auto push = [&, op = op](const std::string& list) {
      const std::string item = graph.Add("item", op, {Enter(graph, "loop", "either", true), "^" + list});
      return graph.Add("push", "TensorListPushBack", {list, item});
    };
    graph.Add("either", "Merge", {"element:0", "element:1"});  // It keeps the element from being a constant.
    AddLoop(graph, "empty", DType::kVariant, push, "go_on");
    ExpectGrowthIsBounded(graph, graph.Add("length", "TensorListLength", {"exit"}));
  }
}

TEST(RunLimits, OneStepThatMultipliesAString) {
  GraphBuilder graph;
  const std::string many = graph.Const(Ints({50'000}));
  const std::string vector = graph.Add("vector", "Reshape", {graph.Input("x", DType::kString), graph.Const(Ints({1}))});
  graph.Add("fill", "Fill", {many, "x"});
  graph.Add("tile", "Tile", {vector, many});
  graph.Add("gather", "GatherV2",
            {vector, graph.Const(Tensor(DType::kInt32, {50'000})), graph.Const(Tensor::Scalar(0))});
  graph.Add("replace", "RegexReplace", {"x", graph.Const(Tensor::Scalar(std::string("a"))), "x"});
  std::string places;
  for (int i = 0; i < 1000; ++i) places += "%s";
  graph.Add("format", "StringFormat", Names(1000, "x"), {{"template", Attr::String(places)}});
  graph.Add("column", "Reshape", {"x", graph.Const(Ints({1, 1}))});
  graph.Add("cross", "SparseCrossV2",
            {"column", graph.Const(Tensor(DType::kInt64, {1, 50'000})), graph.Const(Tensor::Scalar("_"))},
            {{"N", Attr::Int(0)}, {"sparse_types", Attr::Types({})}});
  for (const char* fetch : {"fill", "tile", "gather", "replace", "format", "cross"}) {
    EXPECT_THAT(ErrorUnder({.memory_bytes = 8 * kMiB}, graph, {{"x", LongText()}}, fetch),
                AllOf(PassesLimit("memory_bytes"), Says(std::string("node '") + fetch)));
  }
}

TEST(RunLimits, ABeamThatKeepsEveryPath) {
  GraphBuilder graph;
  graph.Add("y", "CTCBeamSearchDecoder", {graph.Input("x", kFloat), graph.Const(Ints({30}))},
            {{"beam_width", Attr::Int(2'000'000'000)}, {"top_paths", Attr::Int(1)}});
  const NamedTensors feeds = {{"x", Tensor(kFloat, {30, 1, 20})}};
  EXPECT_THAT(ErrorUnder({.memory_bytes = 8 * kMiB}, graph, feeds, "y"), PassesLimit("memory_bytes"));
  EXPECT_THAT(ErrorOf([&] { graph.Run(feeds, {"y"}, {.timeout_seconds = 0.05}); }), Says("timeout"));
}

TEST(RunLimits, EverythingIsGivenBack) {
  const auto budget = std::make_shared<Budget>(Limits{.memory_bytes = kMiB});
  {
    const Work work(*budget);
    Tensor texts(DType::kString, {10});
    FillElements(LongText(), 0, texts, 0, 10);
    EXPECT_THROW(budget->RequireRoom(kMiB - 200'000), Error);
    EXPECT_THROW(Tensor(kFloat, {250'000}), Error);
  }
  EXPECT_NO_THROW(budget->RequireRoom(kMiB));
}

}  // namespace
}  // namespace tfmini::test

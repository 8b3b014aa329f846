#include <nlohmann/json.hpp>

#include "tests/cli/command_testing.h"
#include "tfmini/tfmini.h"

namespace tfmini {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

constexpr const char* kDetector = TFMINI_SOURCE_DIR "/examples/detect/shapes.pb";

std::string FloatNode(const std::string& name, const std::string& op, const std::string& rest) {
  return TextNode(name, op, rest + " " + TextAttr("T", "type: DT_FLOAT"));
}

// product = -features * gain
class ProductTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    UseGraph(TextPlaceholder("features", "DT_FLOAT", Shape{-1, 2}) + TextPlaceholder("gain", "DT_FLOAT", std::nullopt) +
             FloatNode("negated", "Neg", "input: 'features'") +
             FloatNode("product", "Mul", "input: 'negated' input: 'gain'"));
  }

  static Arguments Fed(Arguments arguments) {
    arguments.insert(arguments.end(), {"--input", "features=[[1,-2]]", "--input", "gain=3"});
    return arguments;
  }

  Json JsonOf(Arguments arguments, int status = 0) const {
    arguments.emplace_back("--json");
    const Exit run = RunModel(arguments);
    EXPECT_EQ(run.status, status) << run.err;
    return Json::parse(run.out);
  }
};

TEST_F(CommandTest, HelpAndVersion) {
  const Exit help = Start("tfmini-run", {"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("--input [NAME=]VALUE"), HasSubstr("Examples:")));
  EXPECT_EQ(Start("tfmini-run", {"--version"}).out, std::string("tfmini-run ") + Version() + "\n");
  EXPECT_EQ(Start("tfmini-run", {}).status, 2);
}

TEST_F(ProductTest, AWrongCommandLineGivesStatus2) {
  ExpectRefusal({"--colour"}, 2, "--colour");
  ExpectRefusal({"--threads", "-1"}, 2, "--threads cannot be -1");
  ExpectRefusal({"--benchmark", "0"}, 2, "at least one run");
  ExpectRefusal({"--device", "tpu"}, 2, "not 'tpu'");
  ExpectRefusal({"--disable", "all,gravity"}, 2, "not 'gravity'");
  ExpectRefusal({"--mean", "1,2"}, 2, "one value or three");
  ExpectRefusal({"--save", ""}, 2, "empty");
  EXPECT_EQ(JsonOf({"--colour"}, 2)["error"]["code"], "usage");
}

TEST_F(ProductTest, PrintsASummaryOfTheLikelyOutputs) {
  const Exit run = RunModel(Fed({}));
  EXPECT_EQ(run.out, "product:0  float32 [1,2]  min -3  max 6 at [0,1]  mean 1.5\n  -3  6\n");
  EXPECT_EQ(run.err, "");
}

TEST_F(ProductTest, OptionsMayComeBeforeTheModel) {
  Arguments arguments = Fed({"--disable", "all", "--threads", "1", "--device", "cpu"});
  arguments.push_back(model_);
  EXPECT_EQ(Start("tfmini-run", arguments).out, RunModel(Fed({})).out);
}

TEST_F(ProductTest, SavesUnderTheNamesAsTyped) {
  const NamedTensors saved = Saved(Fed({"--output", "negated:0", "--output", "product", "--output", "product"}));
  ASSERT_THAT(saved, ElementsAre(Key("negated:0"), Key("product")));
  EXPECT_THAT(saved[1].second.ToVector<float>(), ElementsAre(-3, 6));
}

TEST_F(ProductTest, AFaultGivesStatus1AndKeepsTheEarlierFile) {
  const std::string path = Write("out.npz", "earlier");
  ExpectRefusal({"--input", "features=[[1,2]]", "--input", "gain=[1,2,3]", "--save", path}, 1, "node 'product'");
  ExpectRefusal({"--input", "gain=1", "--save", path}, 1, "features");
  ExpectRefusal(Fed({"--output", "prodcut", "--save", path}), 1, "product");
  ExpectRefusal(Fed({"--profile", Path("absent/trace.json"), "--save", path}), 1, "cannot write");
  EXPECT_EQ(ReadBytes(path), "earlier");
  EXPECT_THAT(JsonOf(Fed({"--output", "prodcut"}), 1)["error"].value("message", ""), HasSubstr("prodcut"));
}

TEST_F(ProductTest, JsonHoldsTheOutputs) {
  EXPECT_EQ(JsonOf({"--input", "features=[[1,nan],[-inf,2]]", "--output", "negated"}), Json::parse(R"({"outputs": [{
      "name": "negated", "dtype": "float32", "shape": [2, 2], "min": -2, "max": "inf", "mean": "inf", "nans": 1,
      "values": [-1, "nan", "inf", -2]}]})"));
}

TEST_F(ProductTest, InspectNeedsNoFeeds) {
  EXPECT_THAT(RunModel({"--inspect"}).out, AllOf(HasSubstr("float32  [?,2]"), HasSubstr("2 Placeholder")));
  Json report = JsonOf({"--inspect"});
  EXPECT_EQ(report["producer"], 27);
  EXPECT_EQ(report["inputs"][0]["shape"], Json::parse("[-1, 2]"));
  EXPECT_EQ(report["inputs"][1]["shape"], nullptr);
  EXPECT_EQ(report["likely_outputs"][0]["tensor"], "product:0");
  EXPECT_EQ(report["op_counts"]["Mul"], 1);
}

TEST_F(ProductTest, ExplainWorksWithFeedsWithoutThemAndAfterAFault) {
  Json ran = JsonOf(Fed({"--explain"}));
  EXPECT_THAT(ran["steps"].dump(), AllOf(HasSubstr("\"product\""), HasSubstr("\"backend\":\"cpu\"")));
  EXPECT_TRUE(ran.contains("outputs"));
  Json planned = JsonOf({"--explain", "--input", "gain:0=3"});
  EXPECT_EQ(planned["steps"].size(), ran["steps"].size());
  EXPECT_FALSE(planned.contains("outputs"));
  Json failed = JsonOf({"--explain", "--input", "features=[[1,2]]", "--input", "gain=[1,2,3]"}, 1);
  EXPECT_EQ(failed["steps"].size(), ran["steps"].size());
  EXPECT_THAT(RunModel({"--explain"}).out, AllOf(HasSubstr("Plan of"), HasSubstr("product")));
  ExpectRefusal({"--explain", "--save", Path("out.npz")}, 1, "features");
}

TEST_F(ProductTest, DumpPrintsTheGraphWithoutFeeds) {
  EXPECT_THAT(RunModel({"--dump", "fold"}).out,
              AllOf(HasSubstr("_Feed()"), HasSubstr("# product"), HasSubstr("fetch %")));
  EXPECT_FALSE(JsonOf({"--dump", "lower"}).contains("outputs"));
  ExpectRefusal({"--dump", "melt"}, 2, "epilogues");
}

TEST_F(ProductTest, AdviceNamesTheCommandsFlags) {
  ExpectRefusal(Fed({"--limit", "nodes=1"}), 1, "raise it with --limit nodes=VALUE");
  ExpectRefusal(Fed({"--output", "qqqqqqqq"}), 1, "; --inspect lists");
}

TEST_F(ProductTest, BenchmarkGivesEveryFigure) {
  Json timed = JsonOf(Fed({"--benchmark", "4"}))["benchmark"];
  for (const char* key : {"load_ms", "first_run_ms", "median_ms", "min_ms", "peak_rss_mb"}) {
    EXPECT_GT(timed.value(key, 0.0), 0) << key;
  }
  EXPECT_LE(timed.value("min_ms", 0.0), timed.value("median_ms", 0.0));
}

TEST_F(ProductTest, ProfileAgreesWithItsTrace) {
  Json report = JsonOf(Fed({"--profile", Path("trace.json"), "--disable", "all"}));
  Json trace = Json::parse(ReadBytes(Path("trace.json")));
  double table_us = 0;
  double trace_us = 0;
  for (const Json& row : report["profile"]) table_us += 1000 * row.value("total_ms", 0.0);
  for (const Json& event : trace["traceEvents"]) trace_us += event.value("dur", 0.0);
  EXPECT_NEAR(table_us, trace_us, 1e-6);
  EXPECT_THAT(trace.dump(), AllOf(HasSubstr("\"name\":\"Neg\""), HasSubstr("\"name\":\"Mul\"")));
}

TEST_F(ProductTest, FreezeCutsAtBareNames) {
  const Exit run = RunModel({"--input", "negated", "--freeze", Path("frozen.pb")});
  ASSERT_EQ(run.status, 0) << run.err;
  model_ = Path("frozen.pb");
  EXPECT_THAT(RunModel({"--inspect"}).out, Not(HasSubstr("features")));
  EXPECT_THAT(Saved({"--input", "negated=[[1,2]]", "--input", "gain=2"})[0].second.ToVector<float>(),
              ElementsAre(2, 4));
}

TEST_F(CommandTest, InitRunsANodeFirst) {
  UseGraph(TextPlaceholder("start", "DT_FLOAT", Shape()) +
           TextNode("v", "VariableV2", TextAttr("dtype", "type: DT_FLOAT") + TextAttr("shape", "shape {}")) +
           FloatNode("assign", "Assign", "input: 'v' input: 'start'") + FloatNode("y", "Neg", "input: 'v'"));
  const NamedTensors saved = Saved({"--input", "start=4", "--init", "assign", "--output", "y"});
  EXPECT_THAT(saved[0].second.ToVector<float>(), ElementsAre(-4));
  EXPECT_EQ(RunModel({"--input", "start=4", "--output", "y"}).status, 1);
}

TEST_F(CommandTest, WarningsReachStandardErrorEvenIfTheRunFails) {
  UseGraph(TextPlaceholder("x", "DT_FLOAT", std::nullopt) +
           FloatNode("y", "MatMul", "input: 'x' input: 'x' " + TextAttr("flavour", "i: 1")));
  const Exit tolerated = RunModel({"--input", "x=[[2]]"});
  EXPECT_EQ(tolerated.status, 0);
  EXPECT_THAT(tolerated.err, AllOf(HasSubstr("warning: "), HasSubstr("flavour")));
  EXPECT_THAT(RunModel({"--input", "x=[[1,2]]"}).err, AllOf(HasSubstr("flavour"), HasSubstr("error: ")));
  ExpectRefusal({"--input", "x=[[2]]", "--strict"}, 1, "flavour");
}

TEST_F(ProductTest, TextFromAModelStaysText) {
  UseGraph(TextNode(R"(a\033[2J\n\"\302\233\342\200\256é)", "Const",
                    TextAttr("dtype", "type: DT_STRING") +
                        TextAttr("value", R"(tensor { dtype: DT_STRING string_val: '\377\007' })")));
  const std::string shown = R"(a\x1b[2J\n"\u009b\u202eé)";
  const std::string name = "a\033[2J\n\"\xc2\x9b\xe2\x80\xae\xc3\xa9";
  EXPECT_EQ(RunModel({"--output", name}).out, shown + "  string []\n  \"\\xff\\x07\"\n");
  EXPECT_THAT(RunModel({"--output", name + ":7"}).err, AllOf(HasSubstr(shown), Not(HasSubstr("\033"))));
  Json output = JsonOf({"--output", name})["outputs"][0];
  EXPECT_EQ(output["name"], name);
  EXPECT_EQ(output["values"][0], "\uFFFD\a");
}

TEST_F(CommandTest, TheDetectorsLoopsAreExplainedAndProfiled) {
  model_ = kDetector;
  const Exit run = RunModel({"--input", "image_tensor=random:2x50x70x3", "--explain", "--profile", Path("trace.json")});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("ResizeBilinear"), HasSubstr("Time by op")));
}

#ifdef TFMINI_HAS_CODECS

constexpr const char* kPicture = TFMINI_SOURCE_DIR "/examples/detect/picture.png";

NamedTensors TensorFlowsDetections() { return ReadNpz(TFMINI_SOURCE_DIR "/tests/data/detect_expected.npz"); }

TEST_F(CommandTest, TheDetectorGivesTensorFlowsAnswer) {
  model_ = kDetector;
  const NamedTensors expected = TensorFlowsDetections();
  Arguments arguments = {"--input", std::string("image_tensor=") + kPicture};
  for (const auto& output : expected) arguments.insert(arguments.end(), {"--output", output.first});
  const NamedTensors saved = Saved(arguments);
  ASSERT_EQ(saved.size(), 4);
  for (size_t i = 0; i < saved.size(); ++i) {
    EXPECT_EQ(saved[i].second.shape(), expected[i].second.shape());
    EXPECT_THAT(saved[i].second.ToVector<float>(),
                testing::Pointwise(testing::FloatNear(1e-4), expected[i].second.ToVector<float>()));
  }
}

TEST_F(CommandTest, TheExampleNamesAndOutlinesWhatItFinds) {
  const Exit run = Start("tfmini-detect", {kDetector, kPicture, Path("boxes.png")});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("Found 5"), HasSubstr("square    score 0.97"), HasSubstr("triangle")));
  const Tensor picture = ReadPicture(Path("boxes.png"));
  const std::vector<float> boxes = TensorFlowsDetections()[0].second.ToVector<float>();
  const int64_t top = std::lround(boxes[0] * picture.dim(0));
  const int64_t left = std::lround(boxes[1] * picture.dim(1));
  const uint8_t* corner = picture.data<uint8_t>() + (top * picture.dim(1) + left) * 3;
  EXPECT_THAT(std::vector(corner, corner + 3), ElementsAre(0, 200, 0));
  EXPECT_EQ(Start("tfmini-detect", {kDetector, Path("absent.png"), Path("boxes.png")}).status, 1);
}

#endif

}  // namespace
}  // namespace tfmini

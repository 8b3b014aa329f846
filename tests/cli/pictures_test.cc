// Outputs as PNGs, and the plan as a drawing.
#include <nlohmann/json.hpp>

#include "tests/cli/command_testing.h"

namespace tfmini {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

#ifdef TFMINI_HAS_CODECS
class SavedPicture : public CommandTest {
 protected:
  std::vector<uint8_t> Pixels(const std::string& type, const std::string& literal, int channels, Arguments more = {}) {
    UseIdentity(type, std::nullopt);
    more.insert(more.end(), {"--input", "x=" + literal, "--save-png", Path("y.png")});
    const Exit run = RunModel(more);
    EXPECT_EQ(run.status, 0) << run.err;
    warnings_ = run.err;
    return ReadPicture(Path("y.png"), channels).ToVector<uint8_t>();
  }

  std::string warnings_;
};

TEST_F(SavedPicture, TakesEachLayout) {
  EXPECT_THAT(Pixels("DT_UINT8", "[[1,2],[3,4]]", 1), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(warnings_, "");
  EXPECT_THAT(Pixels("DT_UINT8", "[[[[1,2,3],[4,5,6]]]]", 3), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(Pixels("DT_UINT8", "[[[[1,2,3],[4,5,6]]]]", 3, {"--bgr"}), ElementsAre(3, 2, 1, 6, 5, 4));
  EXPECT_THAT(Pixels("DT_UINT8", "[[[[1,2,3,4,5]],[[6,7,8,9,10]],[[11,12,13,14,15]]]]", 3),
              ElementsAre(1, 6, 11, 2, 7, 12, 3, 8, 13, 4, 9, 14, 5, 10, 15));
}

TEST_F(SavedPicture, SaysWhichRangeItGuessed) {
  EXPECT_THAT(Pixels("DT_FLOAT", "[[0],[0.2],[1.1]]", 1), ElementsAre(0, 51, 255));
  EXPECT_THAT(warnings_, HasSubstr("from 0 to 1;"));
  EXPECT_THAT(Pixels("DT_FLOAT", "[[-1],[0.5],[nan]]", 1), ElementsAre(0, 191, 0));
  EXPECT_THAT(warnings_, AllOf(HasSubstr("from -1 to 1;"), HasSubstr("NaNs")));
  EXPECT_THAT(Pixels("DT_FLOAT", "[[0],[100.4]]", 1), ElementsAre(0, 100));
  EXPECT_THAT(Pixels("DT_INT32", "[[-5],[300]]", 1), ElementsAre(0, 255));
  EXPECT_THAT(warnings_, HasSubstr("clipped"));
  EXPECT_THAT(Pixels("DT_FLOAT", "[[0],[1],[5]]", 1, {"--png-range", "0,5"}), ElementsAre(0, 51, 255));
  EXPECT_EQ(warnings_, "");
  EXPECT_THAT(Pixels("DT_BOOL", "[[true],[false]]", 1), ElementsAre(255, 0));
}

TEST_F(SavedPicture, KeepsSixteenBits) {
  Pixels("DT_UINT16", "[[1],[1001],[65535]]", 1);
  EXPECT_THAT(ReadPictureAtFullDepth(Path("y.png"), 1).ToVector<uint16_t>(), ElementsAre(1, 1001, 65535));
  EXPECT_EQ(warnings_, "");
  EXPECT_THAT(Pixels("DT_UINT16", "[[1],[255]]", 1), ElementsAre(1, 255));
}

TEST_F(SavedPicture, AFolderOfPicturesGivesOne) {
  UseIdentity("DT_UINT8", Shape{1, -1, -1, 3});
  std::filesystem::create_directory(Path("in"));
  WritePng(Path("in/a.png"), Tensor::From<uint8_t>({1, 2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(RunModel({"--input", "x=" + Path("in"), "--save-png", Path("out")}).status, 0);
  EXPECT_THAT(ReadPicture(Path("out/a.png")).ToVector<uint8_t>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(SavedPicture, WhatIsNoPictureIsRefusedAndNothingIsWritten) {
  UseIdentity("DT_FLOAT", std::nullopt);
  const std::string png = Path("y.png");
  ExpectRefusal({"--input", "x=[1,2]", "--save-png", png, "--save", Path("y.npz")}, 1, "float32 [2]");
  ExpectRefusal({"--input", "x=[[1,2]]", "--save-png", png}, 1, "float32 [1,2]");
  ExpectRefusal({"--input", "x=random:2x8x8x3", "--save", png}, 1, "[2,8,8,3]");
  ExpectRefusal({"--input", "x=[[1]]", "--output", "x", "--output", "y", "--save-png", png}, 2, "NAME=");
  ExpectRefusal({"--input", "x=[[1]]", "--save-png", png, "--png-range", "1,1"}, 2, "--png-range");
  EXPECT_FALSE(std::filesystem::exists(png) || std::filesystem::exists(Path("y.npz")));
}
#endif

using Drawing = CommandTest;

TEST_F(Drawing, JoinsFeedsStepsAndFetches) {
  const std::string type = TextAttr("T", "type: DT_FLOAT");
  UseGraph(TextPlaceholder("x", "DT_FLOAT", Shape{2}) + TextNode("a", "Neg", "input: 'x' " + type) +
           TextNode("b", "Identity", "input: 'a' " + type) + TextNode("y", "Mul", "input: 'b' input: 'x' " + type));
  const Arguments arguments = {"--input", "x=[1,2]", "--device", "cpu", "--disable", "all", "--explain", "--dot"};
  const Exit run = RunModel(arguments);
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, AllOf(StartsWith("digraph plan {"), testing::EndsWith("}\n"), HasSubstr("feed0 -> s0;"),
                             HasSubstr("feed0 -> s1;"), HasSubstr("s0 -> s1;"), HasSubstr("s1 -> fetch0;"),
                             ContainsRegex("0: Neg.*cpu.*fillcolor=\"#bcd9f5\"")));
  Arguments with_json = arguments;
  with_json.emplace_back("--json");
  const nlohmann::json report = nlohmann::json::parse(RunModel(with_json).out);
  EXPECT_EQ(report["dot"], run.out);
  EXPECT_EQ(report["steps"][1]["reads"].dump(), "[0]");
}

TEST_F(Drawing, FramesALoopAndDashesItsBackEdges) {
  model_ = TFMINI_SOURCE_DIR "/tests/data/models/functions.pb";
  EXPECT_THAT(RunModel({"--dot", "--device", "cpu"}).out,
              AllOf(HasSubstr("subgraph cluster_"), HasSubstr("style=dashed, constraint=false")));
}

TEST_F(Drawing, NamesStayText) {
  const std::string name = R"(a\"];evil[URL=\"x\\N&lt;\033)";
  UseGraph(TextPlaceholder("x", "DT_FLOAT", Shape{2}) +
           TextNode(name, "Neg", "input: 'x' " + TextAttr("T", "type: DT_FLOAT")));
  const std::string dot = Write("plan.dot", RunModel({"--dot"}).out);
  EXPECT_THAT(ReadBytes(dot), AllOf(HasSubstr(R"(a\"];evil[URL=\"x\\N&amp;lt;\\x1b)"), Not(HasSubstr("\x1b"))));
  const int status = Spawn("/usr/bin/dot", {"-Tsvg", dot}, Write("plan.svg", ""), "/dev/null");
  if (status == -1) GTEST_SKIP() << "Graphviz is not installed";
  EXPECT_EQ(status, 0);
  EXPECT_THAT(ReadBytes(Path("plan.svg")),
              AllOf(HasSubstr(R"(>a&quot;];evil[URL=&quot;x\N&amp;lt;\x1b<)"), Not(HasSubstr("xlink:href"))));
}

}  // namespace
}  // namespace tfmini

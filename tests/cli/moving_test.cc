// What helps to move a model over: comparing, ranking, and inputs as people have them.
#include <nlohmann/json.hpp>

#include "tests/cli/command_testing.h"

namespace tfmini {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Moving : public CommandTest {
 protected:
  Exit CompareWith(const Tensor& expected, const std::string& fed, Arguments more = {}) const {
    WriteNpz(Path("expected.npz"), {{"y", expected}});
    more.insert(more.end(), {"--input", fed, "--compare", Path("expected.npz")});
    return RunModel(more);
  }

  Tensor Fed(const std::string& value) const { return Saved({"--input", value}).at(0).second; }
  static std::string Media(const std::string& name) { return IoFixture("media/" + name); }
};

TEST_F(Moving, CompareMeasuresAgainstTheLargestValue) {
  UseIdentity("DT_FLOAT", Shape{-1});
  const Tensor expected = Tensor::From<float>({3}, {100, 0, NAN});
  EXPECT_EQ(CompareWith(expected, "x=[100,0.009,nan]").status, 0);
  const Exit past = CompareWith(expected, "x=[100,0.02,nan]");
  EXPECT_EQ(past.status, 1);
  EXPECT_THAT(past.out, AllOf(HasSubstr("0.0002"), HasSubstr("differs")));
  EXPECT_EQ(CompareWith(expected, "x=[100,0.02,nan]", {"--tolerance", "1e-3"}).status, 0);
  EXPECT_THAT(CompareWith(expected, "x=[100,0,1]").out, HasSubstr("NaN"));
  const Exit shorter = CompareWith(expected, "x=[100]", {"--json"});
  EXPECT_EQ(nlohmann::json::parse(shorter.out)["comparison"][0]["mismatch"], "its shape is [1], not [3]");
}

TEST_F(Moving, CompareWantsIntegersExactly) {
  UseIdentity("DT_INT64", Shape{-1});
  const Tensor tokens = Tensor::From<int64_t>({2}, {50000, 7});
  EXPECT_EQ(CompareWith(tokens, "x=[50000,7]").status, 0);
  EXPECT_EQ(CompareWith(tokens, "x=[50000,8]").status, 1);
  EXPECT_THAT(CompareWith(tokens, "x=[1,2]", {"--save", Path("expected.npz")}).err, HasSubstr("would overwrite"));
}

TEST_F(Moving, TopNamesTheBestClasses) {
  UseIdentity("DT_FLOAT", Shape{-1, 3});
  const std::string labels = Write("labels.txt",
                                   "\xef\xbb\xbf"
                                   "cat\r\ndog\x1b\r\nemu\r\n\r\n");
  const Arguments arguments = {"--input", "[[0.3,0.6,nan]]", "--top", "2", "--labels", labels};
  EXPECT_EQ(RunModel(arguments).out, "y:0\n  1  0.6  dog\\x1b\n  0  0.3  cat\n");
  ExpectRefusal({"--input", "[[1,2,3]]", "--labels", Write("two.txt", "a\nb")}, 1, "each of the 2 labels");
  std::filesystem::create_directory(Path("in"));
  WriteNpy(Path("in/a.npy"), Tensor::From<float>({1, 3}, {0, 0, 1}));
  const Exit folder = RunModel({"--input", Path("in"), "--labels", labels, "--json"});
  EXPECT_EQ(nlohmann::json::parse(folder.out)["files"][0]["top"][0]["rows"][0][0]["label"], "emu");
}

TEST_F(Moving, SoundsOfAnyWidthGiveTheSameWaveform) {
  UseIdentity("DT_FLOAT", Shape{-1, 2});
  for (const char* name : {"u8.wav", "i24.wav", "f32.wav", "i16.flac"}) {
    EXPECT_THAT(Fed(Media(name)).ToVector<float>(), ElementsAre(-1, 0, 0.5, 0.125, 0.875, -0.25)) << name;
  }
  for (const Shape& shape : {Shape{3}, Shape{1, 3}, Shape{3, 1}, Shape{1, 3, 1}}) {
    UseIdentity("DT_INT16", shape);
    EXPECT_THAT(Fed(Media("mono.wav")).ToVector<int16_t>(), ElementsAre(-32768, 16384, 28672));
    ExpectRefusal({"--input", Media("u8.wav")}, 1, "2 channels of 3 samples");
  }
}

#ifdef TFMINI_HAS_CODECS
TEST_F(Moving, OtherPictureFormatsGiveThePixelsOfThePng) {
  UseIdentity("DT_FLOAT", Shape{-1, -1, 3});
  const std::pair<const char*, const char*> twins[] = {{"rgb.bmp", "rgb.png"},         {"rgb.webp", "rgb.png"},
                                                       {"rgb.tiff", "rgb.png"},        {"turned.tiff", "rgb.png"},
                                                       {"deep.tiff", "grey.png"},      {"palette.gif", "palette.png"},
                                                       {"palette.bmp", "palette.png"}, {"palette.tiff", "palette.png"}};
  for (const auto& [name, png] : twins) {
    EXPECT_EQ(Fed(Media(name)).ToVector<float>(), Fed(IoFixture(png)).ToVector<float>()) << name;
    const std::string bytes = ReadBytes(Media(name));
    ExpectRefusal({"--input", Write(name, bytes.substr(0, bytes.size() * 9 / 10 - 60))}, 1, name);
  }
  ExpectRefusal({"--input", Media("pages.tiff")}, 1, "more than one page");
  ExpectRefusal({"--input", Media("rgb.webp"), "--limit", "unpacked_bytes=10"}, 1, "--limit unpacked_bytes");
}
#endif

TEST_F(Moving, ATextGivesAStringALine) {
  UseIdentity("DT_STRING", Shape{-1});
  for (const std::string& text : {std::string("a\n\nb c\n"),
                                  std::string("\xef\xbb\xbf"
                                              "a\r\n\r\nb c"),
                                  std::string("\xff\xfe"
                                              "a\0\r\0\r\0b\0 \0c\0",
                                              14)}) {
    EXPECT_THAT(Fed("lines:" + Write("text.txt", text)).ToVector<std::string>(), ElementsAre("a", "", "b c"));
  }
  EXPECT_THAT(RunModel({"--input", Write("text.txt", "a\nb\n")}).err, HasSubstr("write lines: before"));
  ExpectRefusal({"--input", "x"}, 2, "NAME=VALUE");
}

TEST_F(Moving, JsonLinesBecomeExamplesOfTheModelsTypes) {
  model_ = TFMINI_SOURCE_DIR "/tests/data/exports/nested";
  const auto rows = [&](const std::string& text) {
    return Arguments{"--signature", "parse", "--input", Write("rows.jsonl", text)};
  };
  const NamedTensors outputs = Saved(rows("{\"x\": [1, 10, 100]}\r\n\r\n{\"x\": [0, 0, 0.0], \"times\": 2.0}"));
  EXPECT_THAT(outputs.at(0).second.ToVector<float>(), ElementsAre(531.5, 641.5, 1, -1));
  EXPECT_THAT(RunModel(rows(R"({"x": [1, 2, 3], "tiems": 2})")).err, HasSubstr("no feature named tiems"));
  ExpectRefusal(rows("{\"x\": [1, 2, 3]}\n{\"x\": \"one\"}"), 1, "line 2: feature 'x': it takes float32");
  ExpectRefusal(rows(std::string(100000, '[')), 1, "line 1");
}

TEST_F(Moving, AFolderKeepsStateOnRequest) {
  model_ = TFMINI_SOURCE_DIR "/tests/data/models/saved_v2";
  std::filesystem::create_directory(Path("in"));
  for (const char* name : {"in/a.npy", "in/b.npy"}) WriteNpy(Path(name), Tensor::Scalar(5));
  const auto growth = [&](Arguments more) {
    more.insert(more.end(), {"--signature", "count", "--input", Path("in"), "--save", Path("out")});
    EXPECT_EQ(RunModel(more).status, 0);
    const auto calls = [&](const char* name) { return *ReadNpz(Path(name)).at(0).second.data<int32_t>(); };
    return calls("out/b.npy.npz") - calls("out/a.npy.npz");
  };
  EXPECT_EQ(growth({"--keep-state"}), 5);
  EXPECT_EQ(growth({"--skip-done"}), 0);
}

TEST_F(Moving, InspectSaysWhetherItRunsAndFreezeFixesAFlag) {
  model_ = TFMINI_SOURCE_DIR "/tests/data/exports/nested";
  EXPECT_THAT(RunModel({"--inspect"}).out,
              AllOf(HasSubstr("Missing ops\n  none"), HasSubstr("The model runs."), Not(HasSubstr("saver_filename "))));
  EXPECT_THAT(RunModel({"--tensors"}).out, HasSubstr("/product:0"));
  ASSERT_EQ(RunModel({"--input", "doubled=true", "--freeze", Path("fixed.pb")}).status, 0);
  model_ = Path("fixed.pb");
  EXPECT_THAT(Fed("[[1,10,100]]").ToVector<float>(), ElementsAre(1063, 1283));
}

}  // namespace
}  // namespace tfmini

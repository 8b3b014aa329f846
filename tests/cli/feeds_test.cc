#include <algorithm>

#include "core/tensors.h"
#include "tests/cli/command_testing.h"

namespace tfmini {
namespace {

using testing::Each;
using testing::ElementsAre;

class FeedsTest : public CommandTest {
 protected:
  // What the graph of UseIdentity receives.
  Tensor Fed(const std::string& value, Arguments more = {}) const {
    more.insert(more.end(), {"--input", "x=" + value});
    return Saved(more).at(0).second;
  }
};

TEST_F(FeedsTest, LiteralsTakeTheInputsType) {
  UseIdentity("DT_FLOAT", std::nullopt);
  EXPECT_TRUE(AreIdentical(Fed("0.5"), Tensor::Scalar(0.5F)));
  EXPECT_TRUE(AreIdentical(Fed("[[1, -2e1], [.5, -inf]]"), Tensor::From<float>({2, 2}, {1, -20, 0.5, -INFINITY})));
  EXPECT_EQ(Fed("[[],[]]").shape(), Shape({2, 0}));
  UseIdentity("DT_BOOL", std::nullopt);
  EXPECT_THAT(Fed("[false,True,1]").ToVector<bool>(), ElementsAre(false, true, true));
  UseIdentity("DT_INT64", std::nullopt);
  EXPECT_THAT(Fed("[9007199254740993,2.0]").ToVector<int64_t>(), ElementsAre(9007199254740993, 2));
}

TEST_F(FeedsTest, BadLiteralsAreRefusedByInput) {
  UseIdentity("DT_UINT8", std::nullopt);
  ExpectRefusal({"--input", "x=[1,300]"}, 1, "input 'x' (uint8 unknown shape): the value 300 does not fit uint8");
  ExpectRefusal({"--input", "x=0.5"}, 1, "0.5 does not fit");
  ExpectRefusal({"--input", "x=[[1],[1,2]]"}, 1, "ragged: one item has shape [1] and another [2]");
  ExpectRefusal({"--input", "x=[1,2"}, 1, "needs ',' or ']' at its end");
  ExpectRefusal({"--input", "x=" + std::string(50000, '[')}, 1, "nests more than 32");
  ExpectRefusal({"--input", "x=absent"}, 1, "'absent' is neither a number nor a file");
  ExpectRefusal({"--input", "x"}, 2, "takes NAME=VALUE or FILE.npz");
}

TEST_F(FeedsTest, RandomFillsUnknownDimensionsAndRepeats) {
  UseIdentity("DT_FLOAT", Shape{-1, 100});
  const Tensor first = Fed("random");
  EXPECT_EQ(first.shape(), Shape({1, 100}));
  EXPECT_THAT(first.ToVector<float>(), Each(testing::AllOf(testing::Ge(0), testing::Lt(1))));
  EXPECT_GT(std::ranges::max(first.ToVector<float>()) - std::ranges::min(first.ToVector<float>()), 0.8);
  EXPECT_TRUE(AreIdentical(Fed("random"), first));
  EXPECT_EQ(Fed("random:3x100").shape(), Shape({3, 100}));
  ExpectRefusal({"--input", "x=random:3x"}, 2, "not '3x'");
  UseIdentity("DT_UINT8", std::nullopt);
  EXPECT_GT(std::ranges::max(Fed("random:100").ToVector<uint8_t>()), 200);
  ExpectRefusal({"--input", "x=random"}, 1, "does not tell its shape");
}

TEST_F(FeedsTest, ArraysAreToldByContentAndConverted) {
  UseIdentity("DT_FLOAT", Shape{2});
  const Tensor doubles = Tensor::From<double>({2}, {1.5, 2});
  WriteNpy(Path("a=b"), doubles);
  EXPECT_THAT(Fed(Path("a=b")).ToVector<float>(), ElementsAre(1.5, 2));
  WriteNpz(Path("lr=1.npz"), {{"x:0", doubles}});
  EXPECT_THAT(Saved({"--input", Path("lr=1.npz")})[0].second.ToVector<float>(), ElementsAre(1.5, 2));
  ExpectRefusal({"--input", "x=" + Path("lr=1.npz")}, 1, "give it without NAME=");
  ExpectRefusal({"--input", "x=" + IoFixture("pickled.npy")}, 1, "pickled.npy': the array holds pickled");
  ExpectRefusal({"--input", "x=" + Write("notes", "text")}, 1, "not a .npy, a picture");
}

TEST_F(FeedsTest, AStringInputTakesTextOrAFilesBytes) {
  UseIdentity("DT_STRING", Shape{-1});
  EXPECT_THAT(Fed(IoFixture("rgb.jpg")).ToVector<std::string>(), ElementsAre(ReadBytes(IoFixture("rgb.jpg"))));
  EXPECT_THAT(Fed("it's a, b=c").ToVector<std::string>(), ElementsAre("it's a, b=c"));
  EXPECT_THAT(Fed(R"(["a \"b\"", 'c,]'])").ToVector<std::string>(), ElementsAre("a \"b\"", "c,]"));
  EXPECT_THAT(Fed("'absent.jpg'").ToVector<std::string>(), ElementsAre("absent.jpg"));
  ExpectRefusal({"--input", "x=absent.jpg"}, 1, "cannot read 'absent.jpg'");
  WriteNpy(Path("a.npy"), Tensor::From<std::string>({2}, {"p", "q"}));
  EXPECT_THAT(Fed(Path("a.npy")).ToVector<std::string>(), ElementsAre("p", "q"));
}

TEST_F(FeedsTest, AMistypedPathIsNotFedAsText) {
  UseIdentity("DT_STRING", Shape{});
  for (const std::string& path :
       Arguments{"data.csv", "my clip.FLAC", "data.cvs", "./absent", "absent/", Path("absent.7z")}) {
    ExpectRefusal({"--input", "x=" + path}, 1, "=\"" + path + "\"'");
    EXPECT_THAT(Fed('"' + path + '"').ToVector<std::string>(), ElementsAre(path));
  }
  for (const char* text : {"Fine. Thanks.", "3.14", "and/or", "Dr.Who", "example.com", "me@example.de"}) {
    EXPECT_THAT(Fed(text).ToVector<std::string>(), ElementsAre(text));
  }
}

#ifdef TFMINI_HAS_CODECS

class PictureFeedsTest : public FeedsTest {
 protected:
  void SetUp() override {
    FeedsTest::SetUp();
    picture_ = Path("two pixels.png");
    WritePng(picture_, Tensor::From<uint8_t>({1, 2, 3}, {10, 20, 30, 90, 90, 90}));
  }

  std::string picture_;
};

TEST_F(PictureFeedsTest, FollowTheInputsRankChannelsAndLayout) {
  UseIdentity("DT_UINT8", Shape{-1, -1, -1, 3});
  EXPECT_TRUE(AreIdentical(Fed(picture_), Tensor::From<uint8_t>({1, 1, 2, 3}, {10, 20, 30, 90, 90, 90})));
  UseIdentity("DT_INT32", Shape{-1, -1, 1});
  EXPECT_TRUE(AreIdentical(Fed(picture_), Tensor::From<int32_t>({1, 2, 1}, {18, 90})));
  UseIdentity("DT_FLOAT", Shape{1, 3, -1, -1});
  EXPECT_TRUE(AreIdentical(Fed(picture_), Tensor::From<float>({1, 3, 1, 2}, {10, 90, 20, 90, 30, 90})));
  UseIdentity("DT_FLOAT", Shape{-1, 784});
  ExpectRefusal({"--input", "x=" + picture_, "--resize"}, 1, "no picture has the input's shape [?,784]");
}

TEST_F(PictureFeedsTest, TheMeanGoesByColourAndThenChannelsSwap) {
  UseIdentity("DT_FLOAT", Shape{-1, -1, 3});
  EXPECT_THAT(Fed(picture_, {"--mean", "2,4,-6", "--scale", "0.5", "--bgr"}).ToVector<float>(),
              ElementsAre(18, 8, 4, 48, 43, 44));
  EXPECT_THAT(Fed(picture_, {"--mean", "10"}).ToVector<float>(), ElementsAre(0, 10, 20, 80, 80, 80));
  UseIdentity("DT_UINT8", Shape{-1, -1, 3});
  ExpectRefusal({"--input", "x=" + picture_, "--mean", "11"}, 1, "does not fit uint8");
}

TEST_F(PictureFeedsTest, AreResizedOnlyWhenAsked) {
  UseIdentity("DT_FLOAT", Shape{1, 1, 1, 3});
  ExpectRefusal({"--input", "x=" + picture_}, 1, "are 1 and 2, but the input takes 1 and 1; add --resize");
  EXPECT_THAT(Fed(picture_, {"--resize"}).ToVector<float>(), ElementsAre(50, 55, 60));
  UseIdentity("DT_FLOAT", Shape{1, 5, -1, 3});
  EXPECT_EQ(Fed(picture_, {"--resize"}).shape(), Shape({1, 5, 10, 3}));
}

TEST_F(PictureFeedsTest, SixteenBitsReachEveryInputThatCanHoldThem) {
  const std::string deep = Path("deep.png");
  WritePng(deep, Tensor::From<uint16_t>({1, 4, 1}, {1, 1000, 1001, 65535}));
  for (const char* type : {"DT_UINT16", "DT_INT32", "DT_INT64"}) {
    UseIdentity(type, Shape{-1, -1, 1});
    EXPECT_THAT(Fed(deep).As(DType::kInt32).ToVector<int32_t>(), ElementsAre(1, 1000, 1001, 65535));
  }
  UseIdentity("DT_FLOAT", Shape{-1, -1, 1});
  EXPECT_THAT(Fed(deep).ToVector<float>(), ElementsAre(1 / 257.0F, 1000 / 257.0F, 1001 / 257.0F, 255));
  EXPECT_THAT(Fed(deep, {"--scale", "257"}).ToVector<float>(), ElementsAre(1, 1000, 1001, 65535));
  UseIdentity("DT_UINT8", Shape{-1, -1, 1});
  EXPECT_THAT(Fed(deep).ToVector<uint8_t>(), ElementsAre(0, 3, 3, 255));
  UseIdentity("DT_INT16", Shape{-1, -1, 1});
  ExpectRefusal({"--input", "x=" + deep}, 1, "65535 (element 3) does not fit int16");

  WritePng(deep, Tensor::From<uint16_t>({1, 2, 1}, {1000, 1002}));
  UseIdentity("DT_UINT16", Shape{1, 1, 3});
  EXPECT_THAT(Fed(deep, {"--resize"}).ToVector<uint16_t>(), ElementsAre(1001, 1001, 1001));
  EXPECT_THAT(Fed(picture_, {"--resize"}).ToVector<uint16_t>(), ElementsAre(50, 55, 60));
  UseIdentity("DT_DOUBLE", Shape{1, 1, 1});
  EXPECT_THAT(Fed(deep, {"--resize"}).ToVector<double>(), ElementsAre(1001 / 257.0));
}

TEST_F(PictureFeedsTest, OptionsWithoutAPictureGiveAWarning) {
  UseIdentity("DT_FLOAT", std::nullopt);
  EXPECT_THAT(RunModel({"--input", "x=1", "--scale", "2"}).err, testing::StartsWith("warning: no input is decoded"));
}

#endif

}  // namespace
}  // namespace tfmini

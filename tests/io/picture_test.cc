#include <algorithm>

#include "core/tensors.h"
#include "io/codecs.h"
#include "tests/io/file_testing.h"

namespace tfmini {
namespace {

using PictureTest = FolderTest;

// The largest between two samples, or more than any if the shapes differ.
int64_t Difference(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return INT64_MAX;
  int64_t largest = 0;
  for (int64_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(IntAt(a, i) - IntAt(b, i)));
  return largest;
}

// The picture that the fixtures were made from.
Tensor Original() { return ReadNpz(IoFixture("pictures.npz"))[0].second; }

TEST_F(PictureTest, ResizesLikePillow) {
  const NamedTensors expected = ReadNpz(IoFixture("resized.npz"));
  EXPECT_EQ(expected.size(), 4);
  for (const auto& [size, picture] : expected) {
    // Pillow rounds between its two passes.
    EXPECT_LE(Difference(ResizePicture(Original(), picture.dim(0), picture.dim(1)), picture), 1) << size;
  }
  EXPECT_EQ(Difference(ResizePicture(Original(), 18, 26), Original()), 0);
}

TEST_F(PictureTest, ResizeRefusesWhatIsNoPicture) {
  EXPECT_THAT([] { ResizePicture(Original(), 0, 4); }, ThrowsErrorWith("[0,4,3]"));
  EXPECT_THAT([] { ResizePicture(Original(), INT64_MAX, INT64_MAX); }, ThrowsErrorWith("passes the limit"));
  EXPECT_THAT([] { ResizePicture(Tensor(DType::kUInt8, {4, 4}), 2, 2); }, ThrowsErrorWith("this is [4,4]"));
  EXPECT_THAT([] { ResizePicture(Tensor(DType::kFloat32, {4, 4, 3}), 2, 2); }, ThrowsErrorWith("float32"));
}

#ifndef TFMINI_HAS_CODECS

TEST_F(PictureTest, SaysThatTheCodecsAreMissing) {
  EXPECT_THAT([] { ReadPicture(IoFixture("rgb.png")); }, ThrowsErrorWith("has no"));
  EXPECT_THAT([&] { WritePng(Path("a.png"), Original()); }, ThrowsErrorWith("TFMINI_WITH_CODECS"));
}

#else

std::string FixtureBytes(const std::string& name) { return ReadBytes(IoFixture(name)); }

TEST_F(PictureTest, SeesWhatPillowSees) {
  const NamedTensors expected = ReadNpz(IoFixture("pictures.npz"));
  EXPECT_EQ(expected.size(), 20);
  for (const auto& [name, picture] : expected) {
    // Pillow rounds the product of two inks, where TensorFlow truncates it.
    EXPECT_LE(Difference(ReadPicture(IoFixture(name)), picture), name == "cmyk.jpg" ? 1 : 0) << name;
  }
}

TEST_F(PictureTest, EveryFileGivesEveryNumberOfChannels) {
  for (const auto& [name, picture] : ReadNpz(IoFixture("pictures.npz"))) {
    for (int channels = 1; channels <= 4; ++channels) {
      EXPECT_EQ(ReadPicture(IoFixture(name), channels).shape(), Shape({picture.dim(0), picture.dim(1), channels}));
    }
  }
  EXPECT_LE(Difference(ReadPicture(IoFixture("rgb.png"), 1), ReadPicture(IoFixture("grey.png"), 1)), 1);
  EXPECT_EQ(IntAt(ReadPicture(IoFixture("alpha.png"), 4), 4 * 5 + 3), 5);
  EXPECT_EQ(IntAt(ReadPicture(IoFixture("rgb.png"), 4), 3), 255);
  EXPECT_EQ(IntAt(ReadPicture(IoFixture("rgb.jpg"), 2), 1), 255);
}

TEST_F(PictureTest, CodecsFollowTheFileAndIgnoreExif) {
  EXPECT_EQ(DecodePng(FixtureBytes("grey_alpha.png")).dim(2), 2);
  EXPECT_EQ(DecodePng(FixtureBytes("palette.png")).dim(2), 3);
  EXPECT_EQ(DecodePng(FixtureBytes("palette_transparent.png")).dim(2), 4);
  EXPECT_EQ(DecodeJpeg(FixtureBytes("grey.jpg")).dim(2), 1);
  EXPECT_EQ(DecodeJpeg(FixtureBytes("cmyk.jpg")).dim(2), 3);
  EXPECT_EQ(Difference(DecodeJpeg(FixtureBytes("turned_6.jpg")), DecodeJpeg(FixtureBytes("rgb.jpg"))), 0);
}

TEST_F(PictureTest, PngKeepsSixteenBits) {
  const Tensor original = Original();
  const Tensor deep = DecodePng(FixtureBytes("deep_interlaced.png"), {.dtype = DType::kUInt16});
  const Tensor widened = DecodePng(FixtureBytes("rgb.png"), {.dtype = DType::kUInt16});
  for (int64_t i = 0; i < original.size(); ++i) {
    ASSERT_EQ(IntAt(deep, i), IntAt(original, i) * 256 + 7);
    ASSERT_EQ(IntAt(widened, i), IntAt(original, i) * 257);
  }
  EXPECT_EQ(Difference(DecodePng(EncodePng(deep, 0), {.dtype = DType::kUInt16}), deep), 0);
}

TEST_F(PictureTest, WrittenPngsReadBack) {
  for (int channels = 1; channels <= 4; ++channels) {
    const Tensor picture = ReadPicture(IoFixture("alpha.png"), channels);
    WritePng(Path("a.png"), picture);
    EXPECT_EQ(Difference(DecodePng(ReadBytes(Path("a.png"))), picture), 0) << channels;
  }
}

TEST_F(PictureTest, JpegDecodingOptionsTakeEffect) {
  const std::string bytes = FixtureBytes("rgb.jpg");
  EXPECT_EQ(DecodeJpeg(bytes, {.ratio = 4}).shape(), Shape({5, 7, 3}));
  EXPECT_GT(Difference(DecodeJpeg(bytes, {.dct_method = DctMethod::kFast}), DecodeJpeg(bytes)), 0);
  EXPECT_GT(Difference(DecodeJpeg(bytes, {.fancy_upsampling = false}), DecodeJpeg(bytes)), 0);
  EXPECT_THAT([&] { DecodeJpeg(bytes, {.ratio = 3}); }, ThrowsErrorWith("but is 3"));
}

TEST_F(PictureTest, JpegEncodingOptionsTakeEffect) {
  // Pillow's default quality.
  EXPECT_EQ(Difference(DecodeJpeg(EncodeJpeg(Original(), {.quality = 75})), DecodeJpeg(FixtureBytes("rgb.jpg"))), 0);
  const Tensor large = ResizePicture(Original(), 180, 260);
  const std::string best =
      EncodeJpeg(large, {.quality = 100, .progressive = true, .chroma_downsampling = false, .xmp_metadata = "<note/>"});
  EXPECT_LE(Difference(DecodeJpeg(best), large), 4);
  EXPECT_THAT(best, testing::AllOf(testing::HasSubstr("\xff\xc2"), testing::HasSubstr("<note/>")));
  EXPECT_THAT([] { EncodeJpeg(Tensor(DType::kUInt8, {1, 70000, 1})); }, ThrowsErrorWith("65500"));
}

TEST_F(PictureTest, ACutOffFileIsRefusedInSilenceUnlessItsPixelsAreWhole) {
  testing::internal::CaptureStderr();
  for (const char* name : {"rgb.png", "rgb.jpg", "progressive.jpg"}) {
    const std::string bytes = FixtureBytes(name);
    for (size_t size = 8; size < bytes.size(); ++size) {
      try {
        EXPECT_EQ(Difference(DecodePicture(bytes.substr(0, size)), DecodePicture(bytes)), 0) << name << " " << size;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("cut off")) << name << " " << size;
      }
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  const std::string jpeg = FixtureBytes("rgb.jpg");
  EXPECT_EQ(DecodeJpeg(jpeg.substr(0, jpeg.size() - 30), {.allow_truncated = true}).shape(), Shape({18, 26, 3}));
}

TEST_F(PictureTest, AHugeSizeIsRefusedBeforeAllocation) {
  std::string bytes = FixtureBytes("rgb.jpg");
  bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xf0\x01\xf0\x01");
  EXPECT_THAT([&] { DecodePicture(bytes); }, ThrowsErrorWith("[61441,61441,3] passes the limit"));
}

TEST_F(PictureTest, AHugeChunkIsRefusedBeforeAllocation) {
  std::string bytes = FixtureBytes("turned_6.png");
  bytes[bytes.find("eXIf") - 4] = '\x7f';
  EXPECT_THAT([&] { DecodePicture(bytes); }, ThrowsErrorWith("a chunk passes its end"));
}

#endif

}  // namespace
}  // namespace tfmini

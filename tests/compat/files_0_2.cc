// What release 0.2 added for files and pictures.
#include <gmock/gmock.h>
#include <tfmini/tfmini.h>
#include <unistd.h>

namespace {

using namespace tfmini;
using testing::ElementsAre;

TEST(ModelFiles, AreListed) {
  const std::filesystem::path path = TFMINI_SOURCE_DIR "/tests/data/models/frozen.pb";
  EXPECT_THAT(Model::Load(path).files(), ElementsAre(path));
}

#ifdef TFMINI_HAS_CODECS
TEST(DeepPictures, GoBothWays) {
  const std::filesystem::path path = testing::TempDir() + "tfmini_compat_deep_" + std::to_string(getpid());
  WritePng(path, ResizePicture(Tensor::From<uint16_t>({1, 2, 1}, {1000, 1002}), 1, 1));
  EXPECT_THAT(ReadPictureAtFullDepth(path).ToVector<uint16_t>(), ElementsAre(1001, 1001, 1001));
  EXPECT_THAT(DecodePictureAtFullDepth(ReadBytes(path), 2, Limits()).ToVector<uint16_t>(), ElementsAre(1001, 65535));
  EXPECT_THAT(ReadPicture(path, 1).ToVector<uint8_t>(), ElementsAre(3));
  std::filesystem::remove(path);
}
#endif

}  // namespace

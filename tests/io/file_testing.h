// For tests that read and write files.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "tfmini/io.h"

namespace tfmini {

inline std::string IoFixture(const std::string& name) { return TFMINI_SOURCE_DIR "/tests/data/io/" + name; }

template <class Text>
auto ThrowsErrorWith(const Text& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

// Gives each test an empty folder, whose name has a space and another script in it.
class FolderTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ + "/" + name; }

  std::string Write(const std::string& name, std::string_view bytes) const {
    WriteBytes(Path(name), bytes);
    return Path(name);
  }

  int64_t FileCount() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

 private:
  std::string folder_ = testing::TempDir() + "tfmini тест XXXXXX";
};

}  // namespace tfmini

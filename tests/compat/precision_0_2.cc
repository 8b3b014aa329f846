// A C++17 program of release 0.2 that asks for bfloat16, and keeps a 16-bit network's rounding.
#include <gtest/gtest.h>
#include <tfmini/tfmini.h>

namespace {

using namespace tfmini;

TEST(Precision, BFloat16IsAnOption) {
  SessionOptions options;
  options.precision = Precision::kBf16;
  options.disable = {"halves"};
  EXPECT_NO_THROW(Session(Model::Load(TFMINI_SOURCE_DIR "/tests/data/models/frozen.pb"), options));
}

}  // namespace

// A C++17 program of release 0.2 that looks at the compiler's work.
#include <gtest/gtest.h>
#include <tfmini/tfmini.h>

namespace {

using namespace tfmini;

TEST(Dump, GivesTextForEachPass) {
  const Session session(Model::Load(TFMINI_SOURCE_DIR "/tests/data/models/frozen.pb"));
  ASSERT_FALSE(Passes().empty());
  for (const std::string& pass : Passes()) EXPECT_NE(session.Dump(pass, {"x"}, {"y"}), "");
}

}  // namespace

#include "tests/support/golden.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

namespace tfmini::test {
namespace {

const std::filesystem::path kFolder = TFMINI_SOURCE_DIR "/tests/data/golden";

std::vector<std::string> Suites() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) names.push_back(entry.path().stem().stem());
  std::ranges::sort(names);
  return names;
}

class Golden : public testing::TestWithParam<std::string> {};

TEST_P(Golden, GivesTensorFlowsAnswers) {
  const std::vector<NodeDef> cases = ReadSuite(kFolder / (GetParam() + ".pb.gz"));
  ASSERT_FALSE(cases.empty());
  for (const NodeDef& test_case : cases) EXPECT_EQ(CheckCase(test_case), "") << test_case.name;
}

INSTANTIATE_TEST_SUITE_P(Suites, Golden, testing::ValuesIn(Suites()), [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tfmini::test

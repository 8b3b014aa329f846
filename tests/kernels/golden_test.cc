#include "tests/support/golden.h"

#include <gtest/gtest.h>

namespace tfmini::test {
namespace {

class Golden : public testing::TestWithParam<GoldenSuite> {};

TEST_P(Golden, GivesTensorFlowsAnswers) {
  const std::vector<NodeDef> cases = ReadSuite(GetParam().second);
  ASSERT_FALSE(cases.empty());
  for (const NodeDef& test_case : cases) EXPECT_EQ(CheckCase(test_case), "") << test_case.name;
}

INSTANTIATE_TEST_SUITE_P(Suites, Golden, testing::ValuesIn(GoldenSuites()),
                         [](const auto& test) { return test.param.first; });

}  // namespace
}  // namespace tfmini::test

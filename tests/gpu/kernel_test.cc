// Each GPU kernel against the plain CPU kernel, and against TensorFlow's answers.
#include <algorithm>

#include "registry/ops/epilogue.h"
#include "runtime/devices/module.h"
#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/kernel_case.h"
#include "tests/gpu/kernel_rows.h"

namespace tfmini::test {
namespace {

// Outcomes are kept, so that the test of coverage works alone and yet repeats nothing.
const Outcome& OutcomeOf(const Family& family) {
  static std::map<std::string, Outcome> outcomes;
  const auto [entry, is_new] = outcomes.try_emplace(family.name);
  if (is_new) entry->second = CheckRows(family.rows, family.tolerance);
  return entry->second;
}

const Outcome& OutcomeOf(const GoldenSuite& suite) {
  static std::map<std::string, Outcome> outcomes;
  const auto [entry, is_new] = outcomes.try_emplace(suite.first);
  Outcome& outcome = entry->second;
  if (!is_new) return outcome;
  for (const NodeDef& test_case : ReadSuite(suite.second)) {
    ++outcome.cases;
    const std::string why = CheckCase(test_case, "gpu", &outcome.on_gpu);
    if (!why.empty()) outcome.failures.push_back(test_case.name + "\n    " + why);
  }
  return outcome;
}

// One fault on a card can fail every later case, so the list is cut short.
void ExpectNoFailure(const Outcome& outcome) {
  constexpr size_t kMostShown = 40;
  std::string list;
  for (size_t i = 0; i < std::min(outcome.failures.size(), kMostShown); ++i) list += "\n" + outcome.failures[i];
  EXPECT_GT(outcome.cases, 0);
  if (!list.empty()) ADD_FAILURE() << outcome.failures.size() << " of " << outcome.cases << " cases fail:" << list;
}

class GpuKernels : public GpuTest, public testing::WithParamInterface<Family> {};
class GpuGolden : public GpuTest, public testing::WithParamInterface<GoldenSuite> {};
using GpuCoverage = GpuTest;

TEST_P(GpuKernels, AgreeWithThePlainKernels) { ExpectNoFailure(OutcomeOf(GetParam())); }

TEST_P(GpuGolden, GivesTensorFlowsAnswers) { ExpectNoFailure(OutcomeOf(GetParam())); }

INSTANTIATE_TEST_SUITE_P(, GpuKernels, testing::ValuesIn(kFamilies), [](const auto& test) { return test.param.name; });
INSTANTIATE_TEST_SUITE_P(, GpuGolden, testing::ValuesIn(GoldenSuites()),
                         [](const auto& test) { return test.param.first; });

// The rows with ">" see to it that the forms with an epilogue run on the card too.
TEST_F(GpuCoverage, EveryOpOfTheModuleRanOnTheCard) {
  std::string missing;
  for (const std::string& op : LoadGpuBackend().kernels().Ops()) {
    const auto ran_it = [&op](const auto& cases) { return OutcomeOf(cases).on_gpu.contains(op); };
    if (!std::ranges::any_of(kFamilies, ran_it) && !std::ranges::any_of(GoldenSuites(), ran_it)) missing += " " + op;
  }
  EXPECT_EQ(missing, "");
}

}  // namespace
}  // namespace tfmini::test

#include <gtest/gtest.h>

#include "importers/import.h"
#include "tests/fuzz/graph_case.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/targets.h"

namespace tfmini::fuzz {
namespace {

constexpr int kMutants = 400;

class ReaderTarget : public testing::TestWithParam<const Target*> {};

// Both outcomes must occur, or the target stops short of the reader.
TEST_P(ReaderTarget, TakesOrRefusesChangedFiles) {
  const Target& target = *GetParam();
  const Seeds seeds = target.seeds();
  Random random(1);
  int taken = 0;
  for (int i = 0; i < kMutants; ++i) {
    const std::string& seed = random.Among(seeds);
    std::string bytes = seed.substr(target.FixedSize(seed));
    if (i % 20 != 0) MutateBytes(bytes, random);
    EXPECT_NO_THROW(taken += target.Takes(seed.substr(0, target.FixedSize(seed)) + bytes)) << "mutant " << i;
  }
  EXPECT_GT(taken, 0);
  EXPECT_LT(taken, kMutants);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, ReaderTarget,
                         testing::Values(&kModels, &kFolders, &kArchives, &kModules, &kCheckpoints, &kArrays,
#ifdef TFMINI_HAS_CODECS
                                         &kPictures,
#endif
#if defined(TFMINI_HAS_TEXT) || defined(TFMINI_HAS_TREES)
                                         &kSerialized,
#endif
#ifdef TFMINI_HAS_SERVER
                                         &kRequests,
#endif
#ifdef TFMINI_HAS_TREES
                                         &kForests,
#endif
                                         &kOperands),
                         [](const auto& test) { return std::string(test.param->name); });

TEST(Fuzz, ChangedGraphsAreRefusedOrGiveTheSameWithOptimisationsOnAndOff) {
  Random random(1);
  int taken = 0;
  for (int i = 0; i < 4 * kMutants; ++i) {
    const NodeDef& golden = random.Among(GoldenCases());
    const std::string mutant = MutateGraphCase(ExportGraphDef(GraphCaseOf(golden)), random);
    EXPECT_NO_THROW(taken += kRuns.Takes(mutant)) << "mutant " << i << " of " << golden.name;
  }
  EXPECT_GT(taken, kMutants);
  EXPECT_LT(taken, 4 * kMutants);
}

}  // namespace
}  // namespace tfmini::fuzz

#include "core/threads.h"

#include <atomic>
#include <thread>

#include "core/cgroup.h"
#include "core/errors.h"
#include "core/lockstep.h"
#include "tests/io/file_testing.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

TEST(ParallelFor, CoversEachItemOnce) {
  const ScopedThreads threads(3);
  for (const int64_t count : {0, 1, 2, 7, 100}) {
    std::vector<int> visits(count);
    std::atomic<int64_t> ranges = 0;
    ParallelFor(count, 1e6, [&](int64_t begin, int64_t end) {
      ++ranges;
      for (int64_t i = begin; i < end; ++i) ++visits[i];
    });
    EXPECT_EQ(visits, std::vector<int>(count, 1));
    EXPECT_EQ(ranges, std::min<int64_t>(count, 3));
  }
  ParallelFor(100, 1, [](int64_t begin, int64_t end) { EXPECT_EQ(end - begin, 100); });
}

TEST(ParallelFor, RethrowsTheErrorOfTheFirstRange) {
  const ScopedThreads threads(3);
  EXPECT_EQ(ErrorOf([] { ParallelFor(3, 1e6, [](int64_t begin, int64_t /*end*/) { Fail("item {}", begin); }); }),
            "item 0");
}

TEST(ParallelFor, InsideAnotherHasOneThreadWithIndexZero) {
  const ScopedThreads threads(2);
  ParallelFor(2, 1e6, [](int64_t outer, int64_t /*end*/) {
    EXPECT_EQ(MaxThreads(), 1);
    ParallelFor(8, 1e6, [](int64_t /*begin*/, int64_t /*end*/) { EXPECT_EQ(ThreadIndex(), 0); });
    EXPECT_EQ(ThreadIndex(), outer);
  });
}

TEST(ParallelFor, CallersSideBySideEachGetAllTheirItems) {
  std::vector<std::jthread> callers;
  for (const int threads : {2, 3, 5, 70}) {
    callers.emplace_back([threads] {
      const ScopedThreads scoped(threads);
      std::vector<int> visits(100);
      for (int round = 0; round < 300; ++round) {
        ParallelFor(100, 1e6, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) ++visits[i];
        });
      }
      EXPECT_THAT(visits, testing::Each(300));
    });
  }
}

// Each phase of a share requires that all shares have done the one before, and none the one after.
struct Relay {
  static constexpr int kShares = 4;
  static constexpr int kPhases = 2000;

  void Join(int64_t own) {
    AdvanceInLockstep(progress, own, [this](int64_t share) {
      const int phase = done[share];
      if (phase == failing_phase && share == 2) Fail("in phase {}", phase);
      for (const std::atomic<int>& other : done) out_of_step += other < phase || other > phase + 1 ? 1 : 0;
      return ++done[share] < kPhases;
    });
  }

  std::vector<int> Done() const { return {std::begin(done), std::end(done)}; }

  Progress progress[kShares];
  std::atomic<int> done[kShares] = {};
  std::atomic<int> out_of_step = 0;
  int failing_phase = -1;
};

TEST(Lockstep, NeedsNoThreadButTheFirstThatComes) {
  Relay relay;
  relay.Join(1);
  EXPECT_THAT(relay.Done(), testing::Each(Relay::kPhases));
  for (const int late : {0, 2, 3}) relay.Join(late);
  EXPECT_THAT(relay.Done(), testing::Each(Relay::kPhases));
  EXPECT_EQ(relay.out_of_step, 0);
}

TEST(Lockstep, KeepsThreadsInStep) {
  for (int round = 0; round < 20; ++round) {
    Relay relay;
    const ScopedThreads threads(Relay::kShares);
    ParallelFor(Relay::kShares, 1e6, [&](int64_t share, int64_t /*end*/) { relay.Join(share); });
    EXPECT_THAT(relay.Done(), testing::Each(Relay::kPhases));
    EXPECT_EQ(relay.out_of_step, 0);
  }
}

TEST(Lockstep, AFailureEndsEveryThreadsCall) {
  Relay relay;
  relay.failing_phase = 500;
  const ScopedThreads threads(Relay::kShares);
  const auto join = [&](int64_t share, int64_t /*end*/) { relay.Join(share); };
  EXPECT_EQ(ErrorOf([&] { ParallelFor(Relay::kShares, 1e6, join); }), "in phase 500");
  EXPECT_THAT(relay.Done(), testing::Each(testing::Le(501)));
}

class ControlGroups : public FolderTest {
 protected:
  void Put(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(Path(name)).parent_path());
    Write(name, text);
  }
  Cgroups Read() const { return Cgroups(Path("")); }
};

TEST_F(ControlGroups, OfVersion2BindFromTheProcesssOwnUpwards) {
  EXPECT_EQ(Read().Processors(), UINT64_MAX);
  Put("proc/self/cgroup", "0::/slice/service\n");
  Put("sys/fs/cgroup/slice/service/cpu.max", "max 100000\n");
  Put("sys/fs/cgroup/slice/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(Read().Processors(), UINT64_MAX);
  Put("sys/fs/cgroup/slice/cpu.max", "350000 100000\n");
  Put("sys/fs/cgroup/slice/memory.max", "4096\n");
  EXPECT_EQ(Read().Processors(), 3);
  EXPECT_EQ(Read().MemoryBytes(), 4096);
  Put("sys/fs/cgroup/slice/service/cpu.max", "20000 100000\n");
  EXPECT_EQ(Read().Processors(), 1);
}

TEST_F(ControlGroups, OfVersion1AreFoundByTheirController) {
  Put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/id\n3:memory:/docker/id\n");
  for (const auto& [group, quota] : {std::pair("other", "100000"), {"docker/id", "-1"}, {".", "400000"}}) {
    Put(fmt::format("sys/fs/cgroup/cpu/{}/cpu.cfs_quota_us", group), quota);
    Put(fmt::format("sys/fs/cgroup/cpu/{}/cpu.cfs_period_us", group), "100000\n");
  }
  Put("sys/fs/cgroup/memory/docker/id/memory.limit_in_bytes", "8192\n");
  EXPECT_EQ(Read().Processors(), 4);
  EXPECT_EQ(Read().MemoryBytes(), 8192);
}

}  // namespace
}  // namespace tfmini::test

#include <malloc.h>

#include <barrier>
#include <thread>

#include "tests/embedding/embedding_testing.h"

namespace tfmini::test {
namespace {

size_t HashOfBits(const Tensor& tensor) {
  return std::hash<std::string_view>()({static_cast<const char*>(tensor.raw_data()), tensor.byte_size()});
}

size_t HeapInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(Threads, EightMakeTenThousandRunsOverAThousandShapes) {
  constexpr int kThreads = 8;
  constexpr int kShapes = 1000;
  constexpr int kRounds = 10;  // In each, every shape runs once.
  std::vector<NamedTensors> feeds;
  feeds.reserve(kShapes);
  for (int shape = 0; shape < kShapes; ++shape) feeds.push_back(ImageFeeds(1 + shape / 25, 1 + shape % 25));
  // The results add up to 85 MB, so none of the tensors of a run can stay behind.
  const Model model = ConvolutionsAndALoop().Load({.limits = {.memory_bytes = 16 << 20}});

  std::vector<size_t> hashes(size_t{kRounds} * kShapes);
  std::vector<size_t> heap;
  heap.reserve(kRounds);
  std::barrier round_end(kThreads, [&]() noexcept { heap.push_back(HeapInUse()); });
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      Session session = OneThread(model);
      for (int round = 0; round < kRounds; ++round) {
        for (int i = (thread + round) % kThreads; i < kShapes; i += kThreads) {
          const int shape = i * 377 % kShapes;
          EXPECT_NO_THROW(hashes[round * kShapes + shape] = HashOfBits(session.Run(feeds[shape], {"y"})[0]));
        }
        round_end.arrive_and_wait();
      }
    });
  }
  threads.clear();
  // Each session meets new shapes until the eighth round.
  EXPECT_LE(heap.back(), heap[2] + (size_t{2} << 20)) << testing::PrintToString(heap);

  Session alone = OneThread(model);
  Session plain(model, {.device = "cpu", .threads = 1, .disable = {"all"}});
  for (int shape = 0; shape < kShapes; ++shape) {
    const Tensor result = alone.Run(feeds[shape], {"y"})[0];
    const Tensor expected = plain.Run(feeds[shape], {"y"})[0];
    ASSERT_EQ(result.shape(), expected.shape());
    const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
    ASSERT_TRUE(std::ranges::equal(Values(result), Values(expected), is_near)) << shape;
    for (int round = 0; round < kRounds; ++round) ASSERT_EQ(hashes[round * kShapes + shape], HashOfBits(result));
  }
  EXPECT_EQ(RunModel(model, feeds.back(), {"y"}, {.device = "cpu"}).StepOf("y").backend == "mkl", HasMkl());
}

TEST(Threads, ThatShareThePoolGiveTheSameBits) {
  const Model model = ConvolutionsAndALoop().Load();
  const NamedTensors feeds = ImageFeeds(96, 96);
  const auto run = [&] { return RunModel(model, feeds, {"y"}, {.device = "cpu", .threads = 2}).outputs[0]; };
  std::vector<Tensor> results(4);
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (Tensor& result : results) threads.emplace_back([&run, own = &result] { *own = run(); });
  threads.clear();
  const Tensor expected = run();
  for (const Tensor& result : results) EXPECT_TRUE(AreIdentical(result, expected));
}

}  // namespace
}  // namespace tfmini::test

#include <csignal>
#include <thread>

#include "core/threads.h"
#include "core/work.h"
#include "tests/embedding/embedding_testing.h"

namespace tfmini::test {
namespace {

auto IsStopped(const std::string& text) {
  return testing::Throws<Error>(testing::AllOf(testing::Property(&Error::code, ErrorCode::kCancelled),
                                               testing::Property(&Error::what, testing::HasSubstr(text))));
}

GraphBuilder Endless(const char* op = "Neg") {
  GraphBuilder graph;
  AddLoop(graph, graph.Const(Floats({7})), kFloat,
          [&](const std::string& value) { return graph.Add("body", op, {value}); });
  return graph;
}

TEST(Stop, TimeoutEndsAnEndlessLoopWithoutAThread) {
  // The second loop has no step at all.
  for (const char* op : {"Neg", "Identity"}) {
    Session session(Endless(op).Load(), {.device = "cpu", .threads = 1, .timeout_seconds = 0.25});
    const int64_t threads = ThreadsOfProcess();
    EXPECT_THAT([&] { session.Run(GoOn(true), {"exit"}); }, IsStopped("timeout of 0.25 seconds"));
    EXPECT_LE(ThreadsOfProcess(), threads);
    EXPECT_THAT(Values(session.Run(GoOn(false), {"exit"})[0]), ElementsAre(7));
  }
}

TEST(Stop, AnotherThreadCancelsUntilReset) {
  Cancellation cancellation;
  Session session(Endless().Load(), {.cancellation = &cancellation});
  Call call = session.Prepare({"go_on"}, {"exit"});
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    cancellation.Cancel();
  });
  EXPECT_THAT([&] { call.Run({Tensor::Scalar(true)}); }, IsStopped("cancelled"));
  EXPECT_THAT([&] { call.Run({Tensor::Scalar(false)}); }, IsStopped("cancelled"));
  cancellation.Reset();
  EXPECT_THAT(Values(call.Run({Tensor::Scalar(false)})[0]), ElementsAre(7));
}

TEST(Stop, ASignalHandlerCancels) {
  static Cancellation cancellation;
  cancellation.Reset();
  Session session(Endless().Load(), {.cancellation = &cancellation});
  const auto before = std::signal(SIGUSR1, [](int /*number*/) { cancellation.Cancel(); });
  std::thread sender([runner = pthread_self()] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    pthread_kill(runner, SIGUSR1);
  });
  EXPECT_THAT([&] { session.Run(GoOn(true), {"exit"}); }, IsStopped("cancelled"));
  sender.join();
  std::signal(SIGUSR1, before);
}

TEST(Stop, AnEndlessInitialiser) {
  GraphBuilder graph;
  const auto negate = [&](const std::string& value) { return graph.Add("body", "Neg", {value}); };
  AddLoop(graph, graph.Const(Floats({7})), kFloat, negate, graph.Const(Tensor::Scalar(true)));
  graph.Add("init_all_tables", "NoOp", {"^exit"});
  EXPECT_THAT([&] { graph.Load({.timeout_seconds = 0.05}); }, IsStopped("timeout"));
  Cancellation cancellation;
  cancellation.Cancel();
  EXPECT_THAT([&] { graph.Load({.cancellation = &cancellation}); }, IsStopped("cancelled"));
}

// Each of these has one step of some 10^11 multiplications, after which a run would not look at the clock again.
TEST(Stop, OneLongStepAndItsFolding) {
  GraphBuilder graph;
  const std::string ones =
      graph.Add("ones", "Fill", {graph.Const(Ints({2000, 2000})), graph.Const(Tensor::Scalar(1.0F))});
  const std::string image = graph.Add("image", "Reshape", {ones, graph.Const(Ints({1, 2000, 2000, 1}))});
  const std::string filter = graph.Const(Tensor(kFloat, {160, 160, 1, 1}));
  Convolve(graph, "folded", image, filter);
  Convolve(graph, "run", graph.Input("x", kFloat), filter);
  const Model model = graph.Load();
  const NamedTensors feeds = {{"x", Tensor(kFloat, {1, 2000, 2000, 1})}};
  for (const int threads : {1, 2}) {
    Session session(model, {.device = "cpu", .threads = threads, .disable = {"mkl"}, .timeout_seconds = 0.2});
    EXPECT_THAT([&] { session.Prepare({}, {"folded"}); }, IsStopped("timeout"));
    EXPECT_THAT([&] { session.Run(feeds, {"run"}); }, IsStopped("timeout"));
  }
}

TEST(Stop, ALongLoopIsCutIntoSlices) {
  Cancellation cancellation;
  const StopRule rule{.cancellation = &cancellation};
  const auto budget = std::make_shared<Budget>(Limits{});
  for (const int threads : {1, 3}) {
    const Work work(*budget, &rule);
    const ScopedThreads team(threads);
    cancellation.Reset();
    std::vector<int> visits(1000);
    ParallelFor(1000, 1e7, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++visits[i];
    });
    EXPECT_THAT(visits, testing::Each(1));
    std::atomic<int64_t> done = 0;
    const auto cancel = [&](int64_t begin, int64_t end) {
      done += end - begin;
      cancellation.Cancel();
    };
    EXPECT_THAT([&] { ParallelFor(1000, 1e7, cancel); }, IsStopped("cancelled"));
    EXPECT_LE(done, 5 * threads);
  }
}

TEST(Stop, ASessionThatCanBeStoppedGivesTheSameBits) {
  const Model model = ConvolutionsAndALoop().Load();
  const NamedTensors feeds = ImageFeeds(1500, 1000);
  for (const Names& disabled : {Names{}, Names{"all"}}) {
    SessionOptions options{.device = "cpu", .threads = 1, .disable = disabled};
    const Tensor whole = RunModel(model, feeds, {"first"}, options).outputs[0];
    options.timeout_seconds = 1e6;
    EXPECT_TRUE(AreIdentical(RunModel(model, feeds, {"first"}, options).outputs[0], whole));
  }
}

TEST(Stop, RefusesATimeoutThatIsNoTime) {
  for (const double seconds : {-1.0, std::nan("")}) {
    EXPECT_THAT(ErrorOf([&] { Session(Endless().Load(), {.timeout_seconds = seconds}); }), Says("timeout"));
  }
}

}  // namespace
}  // namespace tfmini::test

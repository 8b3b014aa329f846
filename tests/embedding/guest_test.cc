// What the host has set stays so, and changes no result.
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <locale>
#include <thread>

#include "tests/embedding/embedding_testing.h"

#ifdef __x86_64__
#include <xmmintrin.h>

#include <optional>
#endif

namespace tfmini::test {
namespace {

// OpenMP keeps a team and settings for each thread that has used it.
void OnNewThread(const std::function<void()>& body) { std::thread(body).join(); }

Ran RunConvolutions(int threads) {
  return ConvolutionsAndALoop().Run(ImageFeeds(64, 64), {"y"}, {.device = "cpu", .threads = threads});
}

using Guest = ModelFolderTest;

TEST_F(Guest, OneThreadMeansNoNewThread) {
  OnNewThread([&] {
    omp_set_num_threads(4);
    const int64_t before = ThreadsOfProcess();
    const Ran ran = RunConvolutions(1);
    EXPECT_EQ(ran.StepOf("y").backend == "mkl", HasMkl());
    EXPECT_THAT(Affine(Model::Load(TestModel("saved_v1"))), IsAffine());
    GraphBuilder graph;
    graph.Add("y", "Exp", {graph.Const(Tensor(kFloat, {1000, 1000}))});
    const Model model = graph.Load();
    model.Inspect();
    model.Freeze(Path("frozen.pb"), {}, {"y"});
    OneThread(model).Run({}, {"y"});
    EXPECT_LE(ThreadsOfProcess(), before);
  });
}

TEST_F(Guest, OpenMpSettingsAreKept) {
  const Tensor expected = RunConvolutions(3).outputs[0];
  OnNewThread([&] {
    omp_set_num_threads(5);
    omp_set_dynamic(1);
    omp_set_max_active_levels(3);
    EXPECT_TRUE(AreIdentical(RunConvolutions(3).outputs[0], expected));
    EXPECT_EQ(omp_get_max_threads(), 5);
    EXPECT_TRUE(omp_get_dynamic());
    EXPECT_EQ(omp_get_max_active_levels(), 3);
  });
}

// The sanitizers' own locks and threads do not survive a fork.
#ifndef TFMINI_SANITIZED
// Whether `check` holds in a forked child, within two minutes.
bool HoldsInAChild(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST_F(Guest, AForkedChildGetsWorkersOfItsOwnAfterTheParentAndItsOpenMpHadSome) {
  const Tensor expected = RunConvolutions(3).outputs[0];
  std::atomic<int> team = 0;
#pragma omp parallel num_threads(2)
  ++team;
  EXPECT_TRUE(
      HoldsInAChild([&] { return AreIdentical(RunConvolutions(3).outputs[0], expected) && ThreadsOfProcess() == 3; }));
}

TEST_F(Guest, ThreadsThatTheSystemRefusesChangeNoResult) {
  const Tensor expected = RunConvolutions(3).outputs[0];
  EXPECT_TRUE(HoldsInAChild([&] {
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, size_t{1} << 60);
    return pthread_setattr_default_np(&huge) == 0 && AreIdentical(RunConvolutions(3).outputs[0], expected) &&
           ThreadsOfProcess() == 1;
  }));
}

TEST_F(Guest, AChildForkedWhileOthersPlanRunsTheSameModel) {
  const Model model = ConvolutionsAndALoop().Load();
  const auto run = [&](int64_t width) {
    return RunModel(model, ImageFeeds(8, width), {"y"}, {.device = "cpu", .threads = 1}).outputs[0];
  };
  const Tensor expected = run(8);
  const std::jthread planner([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      OneThread(model).Run(ImageFeeds(8, 1 + i % 200), std::vector<std::string>(1 + i % 40, "y"));
    }
  });
  for (int i = 0; i < 30; ++i) ASSERT_TRUE(HoldsInAChild([&] { return AreIdentical(run(8), expected); }));
}

TEST_F(Guest, ASessionThatWasRunningAtAForkSaysSoInTheChild) {
  GraphBuilder graph;
  AddLoop(graph, graph.Const(Floats({1})), kFloat,
          [&](const std::string& x) { return graph.Add("negative", "Neg", {x}); });
  const Model model = graph.Load();
  Cancellation cancellation;
  std::optional<Session> session(std::in_place, model, SessionOptions{.threads = 1, .cancellation = &cancellation});
  Call call = session->Prepare({"go_on"}, {"exit"});
  std::jthread runner([&] { EXPECT_THROW(call.Run({Tensor::Scalar(true)}), Error); });
  const auto is_refused = [&] {
    const std::string error = ErrorOf([&] { session->Run(GoOn(false), {"exit"}); });
    session.reset();
    return error.find("forked") != std::string::npos && Values(OneThread(model).Run(GoOn(false), {"exit"})[0])[0] == 1;
  };
  int tries = 0;
  while (tries < 1000 && !HoldsInAChild(is_refused)) ++tries;  // Until the run has begun.
  cancellation.Cancel();
  EXPECT_LT(tries, 1000);
}
#endif

TEST_F(Guest, ARunInsideTheHostsParallelRegionIsWhole) {
  std::mt19937 random(1);
  GraphBuilder graph;
  graph.Add("y", "MatMul", {graph.Input("a", kFloat), graph.Input("b", kFloat)});
  const NamedTensors feeds = {{"a", RandomFloats({128, 256}, random)}, {"b", RandomFloats({256, 128}, random)}};
  const auto run = [&] { return graph.Run(feeds, {"y"}, {.device = "cpu", .threads = 2}).outputs[0]; };
  const Tensor expected = run();
  Tensor inside;
#pragma omp parallel num_threads(2)
#pragma omp master
  inside = run();
  EXPECT_TRUE(AreIdentical(inside, expected));
}

#ifdef __x86_64__
constexpr unsigned kFlushToZero = 0x8040;
constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

void SetOddFloatMode() {
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  _mm_setcsr(_mm_getcsr() | kFlushToZero);
  feenableexcept(kTraps);
}

bool IsInOddFloatMode() {
  return std::fegetround() == FE_UPWARD && (_mm_getcsr() & kFlushToZero) == kFlushToZero && fegetexcept() == kTraps;
}

TEST_F(Guest, FloatModeOfTheHostAndItsWorkersIsKeptAndChangesNothing) {
  constexpr int kThreads = 3;
  GraphBuilder graph = ConvolutionsAndALoop();
  Convolve(graph, "alone", "x", "filter");
  graph.Add("subnormal", "Mul", {"x", graph.Const(Floats({1e-39F}))});
  graph.Add("invalid", "Log", {graph.Add("infinite", "RealDiv", {"x", graph.Const(Floats({0}))})});
  graph.Add("folded", "RealDiv", {graph.Const(Floats({1, 0})), graph.Const(Floats({3, 0}))});
  const NamedTensors feeds = ImageFeeds(128, 128);
  const Tensor doubles = Tensor::From<double>({2}, {0.7, 1e-40});
  const auto compute = [&] {
    Session session(graph.Load(), {.device = "cpu", .threads = kThreads});
    std::vector<Tensor> results = session.Run(feeds, {"y", "subnormal", "invalid", "folded"});
    results.push_back(session.Run(feeds, {"alone"})[0]);
    results.push_back(doubles.As(kFloat));
    EXPECT_THROW(session.Run({{"x", Floats({1})}, feeds[1]}, {"y"}), Error);
    return results;
  };
  const std::vector<Tensor> expected = compute();
  OnNewThread([&] {
#pragma omp parallel num_threads(kThreads)
    SetOddFloatMode();
    const std::vector<Tensor> results = compute();
    std::atomic<int> kept = 0;
#pragma omp parallel num_threads(kThreads)
    kept += IsInOddFloatMode() ? 1 : 0;
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(kept, kThreads);
    for (size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(AreIdentical(results[i], expected[i])) << i;
  });
}
#endif

struct CommaDecimals : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
};

TEST_F(Guest, LocaleWithADecimalCommaIsKeptAndChangesNothing) {
  const std::string source =
      Write("comma.txt", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  // It complains of the missing categories, and writes the locale all the same.
  std::ignore = std::system(("localedef -c -i '" + source + "' '" + Path("comma") + "' >/dev/null 2>&1").c_str());
  setenv("LOCPATH", Path("").c_str(), 1);
  const bool is_set = std::setlocale(LC_NUMERIC, "comma") != nullptr;
  unsetenv("LOCPATH");
  if (!is_set) GTEST_SKIP() << "localedef cannot make a locale here";
  std::locale::global(std::locale(std::locale::classic(), new CommaDecimals));

  const Model model = Model::Load(Write("graph.pbtxt", R"(
      node { name: 'c' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } }
             attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1234.5 } } } }
      node { name: 'text' op: 'AsString' input: 'c' }
      node { name: 'number' op: 'StringToNumber' input: 'text' }
      node { name: 'negative' op: 'Neg' input: 'number' }
      node { name: 'leaky' op: 'LeakyRelu' input: 'negative' })"));
  const Ran ran = RunModel(model, {}, {"text", "leaky"});
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  EXPECT_EQ(std::use_facet<std::numpunct<char>>(std::locale()).decimal_point(), ',');
  std::locale::global(std::locale::classic());
  EXPECT_THAT(ran.outputs[0].ToVector<std::string>(), ElementsAre("1234.500000"));
  EXPECT_THAT(Values(ran.outputs[1]), ElementsAre(-1234.5F * 0.2F));
}

// For each signal, its handler and whether it is blocked. The C library keeps the numbers before SIGRTMIN to itself.
std::vector<std::pair<void (*)(int), int>> SignalState() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<std::pair<void (*)(int), int>> state;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0) state.emplace_back(action.sa_handler, sigismember(&blocked, number));
  }
  return state;
}

TEST_F(Guest, SignalHandlersAreKept) {
  const auto before = SignalState();
  const Ran ran = ConvolutionsAndALoop().Run(ImageFeeds(64, 64), {"y"}, {.threads = 2, .timeout_seconds = 1e3});
  WriteNpz(Path("y.npz"), {{"y", ran.outputs[0]}});
  Model::Load(TestModel("saved_v1")).Freeze(Path("frozen.pb"), {}, {"y"});
  EXPECT_EQ(SignalState(), before);
}

}  // namespace
}  // namespace tfmini::test

// Sessions in a program that captures graphs, synchronises the card or forks.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/driver_testing.h"
#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;

// Between them they use our kernels, cuBLAS, cuBLASLt, and cuDNN's convolutions and RNNs.
std::vector<bench::SeededModel> Samples() {
  bench::SeededModel libraries;
  std::mt19937 random(1);
  bench::GraphWriter& graph = libraries.graph;
  libraries.feeds = {{graph.Input("x", DType::kFloat32), RandomFloats({2, 9, 9, 8}, random)},
                     {graph.Input("filter", DType::kFloat32), RandomFloats({3, 3, 8, 8}, random)}};
  graph.Add("conv", "Conv2D", {"x", "filter"},
            {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  const std::string rows =
      graph.Add("rows", "Reshape", {graph.Add("tanh", "Tanh", {"conv"}), graph.Const(Ints({-1, 8}))});
  graph.Add("square", "MatMul", {rows, rows}, {{"transpose_a", Attr::Bool(true)}});
  graph.Add("biased", "BiasAdd", {"square", graph.Const(RandomFloats({8}, random))});
  libraries.fetches = {graph.Add("y", "MatMul", {"biased", "biased"})};
  return {libraries, bench::TinyMlp(37),
          bench::Lstm(bench::LstmForm::kCudnnRnn, {.batch = 2, .steps = 9, .features = 8, .units = 300})};
}

// Makes a model and a session, runs them until they replay, and destroys them.
void ExpectRightRuns(const bench::SeededModel& sample, const Tensor& expected) {
  std::vector<std::string> names;
  std::vector<Tensor> feeds;
  for (const auto& [name, value] : sample.feeds) {
    names.push_back(name);
    feeds.push_back(value);
  }
  const std::string error = ErrorOf([&] {
    Call call = Session(sample.graph.Load(), OnGpu()).Prepare(names, sample.fetches);
    for (int run = 0; run < 4; ++run) {
      EXPECT_EQ(Mismatch(call.Run(feeds)[0], expected, 1e-4), "") << "run " << run;
    }
    EXPECT_THAT(call.Explain(), Contains(Field(&StepInfo::kernel, HasSubstr("replayed"))));
  });
  EXPECT_EQ(error, "no error") << sample.fetches[0];
}

Tensor OnCpu(const bench::SeededModel& sample) {
  return RunSample(sample.graph.Load(), sample, {.device = "cpu"}).outputs[0];
}

using GpuHost = GpuTest;

TEST_F(GpuHost, CapturesAGraphWhileAnotherThreadRunsSessions) {
  constexpr int kGlobalMode = 0;
  const HostStream stream;
  for (const bench::SeededModel& sample : Samples()) {
    const Tensor expected = OnCpu(sample);
    Tensor memory = Ints({0}).ToDevice();
    ASSERT_EQ(Driver("cuStreamBeginCapture_v2", stream.get(), kGlobalMode), 0);
    EXPECT_EQ(Driver("cuMemsetD32Async", memory.raw_data(), 7U, size_t{1}, stream.get()), 0);
    std::thread([&] {
      ExpectRightRuns(sample, expected);
      EXPECT_EQ(Mismatch(expected.ToDevice().ToHost(), expected, 0), "");
      EXPECT_EQ(PinnedTensor(DType::kFloat32, {5}).size(), 5);
    }).join();
    void* graph = nullptr;
    EXPECT_EQ(Driver("cuStreamEndCapture", stream.get(), &graph), 0) << sample.fetches[0];
    EXPECT_EQ(Driver("cuGraphDestroy", graph), 0);
  }
}

TEST_F(GpuHost, SynchronisesTheCardWhileSessionsRecord) {
  int version = 0;
  ASSERT_EQ(Driver("cuDriverGetVersion", &version), 0);
  const std::string toolkit = ListDevices().cuda;
  if (version < 12040 || (toolkit.starts_with("12.") && std::stoi(toolkit.substr(3)) < 4)) {
    GTEST_SKIP() << "it needs the green contexts of CUDA 12.4";
  }
  const std::jthread host([](const std::stop_token& stop) {
    const HostContext context;
    for (std::mt19937 random(1); !stop.stop_requested();) {
      ASSERT_EQ(Driver("cuCtxSynchronize"), 0);
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 300));
    }
  });
  for (const bench::SeededModel& sample : Samples()) {
    const Tensor expected = OnCpu(sample);
    for (int round = 0; round < 40 && !HasFailure(); ++round) ExpectRightRuns(sample, expected);
  }
}

bool UsesGpu(const Call& call) { return std::ranges::count(call.Explain(), "gpu", &StepInfo::backend) > 0; }

TEST_F(GpuHost, ForksAndTheChildTakesTheCpu) {
  std::mt19937 random(1);
  const Tensor x = RandomFloats({4096, 512}, random);
  for (const PartialShape& declared : {PartialShape(x.shape()), PartialShape(Shape{-1, 512})}) {
    GraphBuilder graph;
    graph.Add("y", "MatMul",
              {graph.Input("x", DType::kFloat32, declared), graph.Const(RandomFloats({512, 512}, random))});
    struct Inherited {
      Model model;
      Call automatic = Session(model, {.threads = 1}).Prepare({"x"}, {"y"});
      Call on_gpu = Session(model, OnGpu()).Prepare({"x"}, {"y"});
      Tensor on_device = Floats({1}).ToDevice();
      Tensor pinned = PinnedTensor(DType::kFloat32, {5});
    };
    std::optional<Inherited> parent = Inherited{graph.Load()};
    const Tensor expected = parent->automatic.Run({x})[0];
    ASSERT_TRUE(UsesGpu(parent->automatic));
    parent->on_gpu.Run({x});

    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      const std::string error = ErrorOf([&] {
        EXPECT_EQ(Mismatch(parent->automatic.Run({x})[0], expected, 1e-4), "");
        EXPECT_EQ(Mismatch(RunModel(parent->model, {{"x", x}}, {"y"}, {.threads = 1}).outputs[0], expected, 1e-4), "");
      });
      EXPECT_EQ(error, "no error");
      EXPECT_THAT(ErrorOf([&] { parent->on_gpu.Run({x}); }), HasSubstr("forked"));
      EXPECT_THAT(ErrorOf([&] { Session(parent->model, OnGpu()); }), HasSubstr("forked"));
      EXPECT_THAT(ErrorOf([&] { parent->on_device.ToHost(); }), HasSubstr("forked"));
      EXPECT_THAT(ListDevices().problem, HasSubstr("forked"));
      parent.reset();
      std::fflush(nullptr);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(Mismatch(parent->automatic.Run({x})[0], expected, 0), "");
  }
}

}  // namespace
}  // namespace tfmini::test

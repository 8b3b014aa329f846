// Device tensors, streams, threads and faults, as a program that embeds tfmini meets them.
#include <thread>

#include "compiler/place/placement.h"
#include "compiler/place/work_estimate.h"
#include "ir/infer.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"
#include "tests/cli/command_testing.h"
#include "tests/gpu/driver_testing.h"
#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class GpuApi : public GpuTest {
 protected:
  Call Prepare(const SessionOptions& options) const { return Session(model_, options).Prepare({"input"}, {"output"}); }
  std::string Wrong(const Tensor& result) const { return Mismatch(result.ToHost(), expected_, 1e-4); }

  const bench::SeededModel sample_ = bench::TinyMlp(37);
  const Model model_ = sample_.graph.Load();
  Tensor input_ = sample_.feeds[0].second;
  const Tensor expected_ = RunSample(model_, sample_, {.device = "cpu"}).outputs[0];
};

TEST_F(GpuApi, ListsTheCardAndTheVersions) {
  const DeviceReport report = ListDevices();
  EXPECT_EQ(report.problem, "");
  EXPECT_TRUE(report.gpus[0].architecture.starts_with("sm_"));
  EXPECT_TRUE(report.gpus[0].free_bytes > 0 && report.gpus[0].free_bytes <= report.gpus[0].total_bytes);
  for (const std::string& version : {report.driver, report.cuda, report.cudnn, report.cublas}) EXPECT_NE(version, "");
}

TEST_F(GpuApi, TensorsGoToTheDeviceAndBack) {
  const Tensor there = input_.ToDevice();
  EXPECT_EQ(there.device(), 0);
  EXPECT_EQ(there.ToDevice().raw_data(), there.raw_data());
  EXPECT_NE(ErrorOf([&] { there.data<float>(); }), "no error");
  EXPECT_EQ(Mismatch(there.ToHost(), input_, 0), "");
  EXPECT_EQ(Mismatch(there.Clone().ToHost(), input_, 0), "");
  EXPECT_FALSE(Tensor(DType::kFloat32, {0, 3}).ToDevice().on_device());
  EXPECT_NE(ErrorOf([] { Tensor::Scalar<std::string>("text").ToDevice(); }), "no error");
}

TEST_F(GpuApi, AnySessionTakesDeviceFeedsAndLeavesThemAlone) {
  Tensor owned = input_.ToDevice();
  const Tensor borrowed = Tensor::BorrowDevice(DType::kFloat32, owned.shape(), owned.raw_data());
  for (const char* device : {"gpu", "auto", "cpu"}) {
    for (const Tensor& feed : {owned, borrowed, input_.As(DType::kFloat64).ToDevice()}) {
      const Tensor result = Prepare({.device = device}).Run({feed})[0];
      EXPECT_FALSE(result.on_device());
      EXPECT_EQ(Wrong(result), "") << device;
    }
  }
  EXPECT_EQ(Mismatch(owned.ToHost(), input_, 0), "");
}

TEST_F(GpuApi, ResultsOnTheDeviceOutliveLaterRunsAndTheSession) {
  Tensor result;
  {
    Call call = Prepare({.device = "gpu", .results_on_device = true});
    result = call.Run({input_})[0];
    call.Run({result});
    for (const StepInfo& step : call.Explain()) EXPECT_NE(step.op, "CopyToHost");
  }
  EXPECT_TRUE(result.on_device());
  EXPECT_EQ(Wrong(result), "");
}

TEST_F(GpuApi, WritesIntoTheCallersDeviceMemory) {
  for (const bool results_on_device : {true, false}) {
    Tensor buffer = Tensor(DType::kFloat32, expected_.shape()).ToDevice();
    std::vector<Tensor> results = {Tensor::BorrowDevice(DType::kFloat32, buffer.shape(), buffer.raw_data())};
    Prepare({.device = "gpu", .results_on_device = results_on_device}).Run({input_}, results);
    EXPECT_EQ(results[0].raw_data(), buffer.raw_data());
    EXPECT_EQ(Wrong(buffer), "") << "results_on_device is " << results_on_device;
  }
}

TEST_F(GpuApi, QueuesItsWorkBehindWhatTheCallersStreamHolds) {
  const HostStream stream;
  for (const bool results_on_device : {true, false}) {
    Call call = Prepare({.device = "gpu", .stream = stream.get(), .results_on_device = results_on_device});
    const Tensor source = input_.ToDevice();
    Tensor feed = Tensor(DType::kFloat32, input_.shape()).ToDevice();
    std::vector<Tensor> results;
    for (int run = 0; run < 3; ++run) call.Run({feed}, results);  // The next one is a replay.
    // The feed gets its values only after a pause, so work on any other stream would read zeros.
    stream.Pause();
    EXPECT_EQ(Driver("cuMemcpyDtoDAsync_v2", feed.raw_data(), source.raw_data(), feed.byte_size(), stream.get()), 0);
    call.Run({feed}, results);
    stream.Synchronize();
    EXPECT_EQ(Wrong(results[0]), "") << "results_on_device is " << results_on_device;
  }
}

TEST_F(GpuApi, ThreadsRunOneModelWithASessionEach) {
  const bench::SeededModel lstm = bench::Lstm(bench::LstmForm::kCudnnRnn, {.features = 8, .units = 32});
  const Model model = lstm.graph.Load();
  const auto work = [&](int seed) {
    std::mt19937 random(seed);
    Call call = Session(model, OnGpu()).Prepare({"input"}, {"last"});
    Call plain = Session(model, {.device = "cpu", .threads = 1}).Prepare({"input"}, {"last"});
    Call dense = Prepare(OnGpu());
    for (int run = 0; run < 10; ++run) {
      const Tensor x = RandomFloats({1 + seed, 1 + run % 3, 8}, random);
      EXPECT_EQ(Mismatch(call.Run({x})[0], plain.Run({x})[0], 1e-4), "") << "thread " << seed << ", run " << run;
      EXPECT_EQ(Wrong(dense.Run({input_})[0]), "") << "thread " << seed << ", run " << run;
    }
  };
  std::vector<std::jthread> threads(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads[seed] = std::jthread([&work, seed] { EXPECT_EQ(ErrorOf([&] { work(seed); }), "no error"); });
  }
}

TEST_F(GpuApi, RecordingLeavesTheDefaultStreamToOtherThreads) {
  std::jthread other([](const std::stop_token& stop) {
    Tensor memory = Floats({1}).ToDevice();
    const HostContext context;
    for (float value = 0; !stop.stop_requested();) {
      ASSERT_EQ(Driver("cuMemcpyDtoH_v2", &value, memory.raw_data(), sizeof(value)), 0);
    }
  });
  for (int session = 0; session < 10; ++session) {
    Call call = Prepare(OnGpu());
    for (int run = 0; run < 4; ++run) EXPECT_EQ(Wrong(call.Run({input_})[0]), "");
    EXPECT_THAT(call.Explain().back().kernel, HasSubstr("replayed"));
  }
}

TEST_F(GpuApi, AProfileHasDeviceTimesForTheCardsStepsAlone) {
  const bench::SeededModel bert = bench::Bert({.tokens = 9, .layers = 1, .hidden = 48, .vocabulary = 99});
  Call call = Session(bert.graph.Load(), OnGpu()).Prepare({"input_ids", "input_mask", "segment_ids"}, bert.fetches);
  const std::vector<Tensor> feeds(3, Tensor(DType::kInt32, {1, 9}));
  for (int run = 0; run < 4; ++run) call.Run(feeds);
  const std::vector<StepEvent> events = call.Profile(feeds);
  const std::vector<StepInfo> steps = call.Explain();
  EXPECT_EQ(events.size(), steps.size());
  for (const StepEvent& event : events) {
    EXPECT_EQ(event.device_us > 0, steps[event.step].backend == "gpu") << Describe(steps[event.step]);
  }
}

TEST_F(GpuApi, ABadIndexIsAnErrorAndTheSessionGoesOn) {
  GraphBuilder graph;
  graph.Add("lookup", "GatherV2",
            {graph.Input("table", DType::kFloat32), graph.Input("ids", DType::kInt32), graph.Const(Tensor::Scalar(0))});
  Call call = Session(graph.Load(), OnGpu()).Prepare({"table", "ids"}, {"lookup"});
  const Tensor table = Floats({10, 20, 30});
  for (const int32_t index : {4711, -5}) {
    const std::string error = ErrorOf([&] { call.Run({table, Ints({1, index})}); });
    EXPECT_THAT(error, AllOf(HasSubstr("'lookup'"), HasSubstr(std::to_string(index))));
    EXPECT_EQ(Mismatch(call.Run({table, Ints({2, 0})})[0], Floats({30, 10}), 0), "");
  }
  EXPECT_EQ(Ran{.steps = call.Explain()}.StepOf("lookup").backend, "gpu");
}

// Kernels leave tensors of 2^31 elements to the host, so many smaller ones fill the card.
TEST_F(GpuApi, RunningOutOfMemoryIsAnErrorAndTheSessionGoesOn) {
  constexpr int kParts = 64;
  GraphBuilder graph;
  graph.Input("size", DType::kInt32);
  std::vector<std::string> parts;
  for (int i = 1; i <= kParts; ++i) {
    parts.push_back(graph.Add("part_" + std::to_string(i), "Fill", {"size", graph.Const(Tensor::Scalar<double>(i))}));
  }
  graph.Add("y", "Sum", {graph.Add("total", "AddN", parts), graph.Const(Ints({0}))});
  Call call = Session(graph.Load(), OnGpu()).Prepare({"size"}, {"y"});
  try {
    call.Run({Ints({1 << 30})});
    ADD_FAILURE() << "512 GiB were to be had";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kResourceExhausted);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("'part_"), HasSubstr("gpu:0"), HasSubstr("8589934592 bytes")));
  }
  EXPECT_EQ(*call.Run({Ints({2})})[0].data<double>(), kParts * (kParts + 1));
}

TEST_F(GpuApi, AMissingCardIsNamedWithThoseThatExist) {
  EXPECT_THAT(ErrorOf([&] { Prepare({.device = "gpu:99"}); }), AllOf(HasSubstr("gpu:99"), HasSubstr("gpu:0")));
  EXPECT_THAT(ErrorOf([&] { input_.ToDevice(99); }), HasSubstr("gpu:99"));
}

class WithoutGpu : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    if (!report_.gpus.empty()) GTEST_SKIP() << "this machine has a GPU";
    ASSERT_NE(report_.problem, "");
  }

  const DeviceReport report_ = ListDevices();
};

TEST_F(WithoutGpu, AutoRunsOnTheCpu) {
  const bench::SeededModel sample = bench::TinyMlp(1);
  const Tensor enough_for_a_gpu(DType::kFloat32, {8192, 64});
  GraphBuilder graph;
  graph.def = sample.graph.def;
  graph.def.nodes[0].attrs.Set("shape", Attr::OfShape(enough_for_a_gpu.shape()));
  const Ran ran = graph.Run({{"input", enough_for_a_gpu}}, {"output"}, {.device = "auto"});
  EXPECT_EQ(ran.outputs[0].size(), enough_for_a_gpu.size());
  for (const StepInfo& step : ran.steps) EXPECT_NE(step.backend, "gpu");
}

TEST_F(WithoutGpu, AskingForOneGivesTheReason) {
  EXPECT_THAT(ErrorOf([] { Session(bench::TinyMlp().graph.Load(), OnGpu()); }), HasSubstr(report_.problem));
  EXPECT_THAT(ErrorOf([] { Floats({1}).ToDevice(); }), HasSubstr(report_.problem));
}

TEST_F(WithoutGpu, TheCommandGivesTheReason) {
  UseGraph(
      TextNode("y", "Const", TextAttr("dtype", "type: DT_FLOAT") + TextAttr("value", "tensor { dtype: DT_FLOAT }")));
  ExpectRefusal({"--device", "gpu", "--output", "y"}, 1, report_.problem);
  const Exit listing = Start("tfmini-run", {"--devices"});
  EXPECT_EQ(listing.status, 0);
  EXPECT_THAT(listing.out, HasSubstr(report_.problem));
}

using Linking = CommandTest;

// With this variable set, the loader lists a program's libraries in place of running it.
TEST_F(Linking, TheCommandNeedsNoCudaLibrary) {
  setenv("LD_TRACE_LOADED_OBJECTS", "1", 1);
  const std::string libraries = Start("tfmini-run", {}).out;
  unsetenv("LD_TRACE_LOADED_OBJECTS");
  EXPECT_THAT(libraries, HasSubstr("libc.so"));
  for (const char* name : {"libcuda", "libcudnn", "libcublas", "libnv"}) {
    EXPECT_EQ(libraries.find(name), std::string::npos) << libraries;
  }
}

// x times x, plus x.
Graph SquarePlusItself(int64_t side) {
  const std::vector<DType> floats = {DType::kFloat32};
  Graph graph;
  graph.feeds = {graph.Add({"x", OpOf(op::kFeed), {}, {}, {{"shape", Attr::OfShape(Shape{side, side})}}, floats})};
  graph.Add({"square",
             OpNamed("MatMul"),
             {{0, 0}, {0, 0}},
             {},
             {{"transpose_a", Attr::Bool(false)}, {"transpose_b", Attr::Bool(false)}},
             floats});
  graph.fetches = {{graph.Add({"sum", OpNamed("AddV2"), {{1, 0}, {0, 0}}, {}, {}, floats}), 0}};
  InferFacts(graph);
  return graph;
}

TEST(Placement, AutoWantsAGpuOnlyForEnoughWork) {
  EXPECT_FALSE(WorkEstimate(SquarePlusItself(64), BuiltInKernels()).FavoursGpu({}, 2));
  EXPECT_TRUE(WorkEstimate(SquarePlusItself(1024), BuiltInKernels()).FavoursGpu({}, 2));
  EXPECT_FALSE(WorkEstimate(SquarePlusItself(1024), BuiltInKernels()).depends_on_feeds());
}

TEST(Placement, AutoWeighsTheFeedsAndTheThreads) {
  Graph graph = SquarePlusItself(256);
  graph[0].attrs.Set("shape", Attr::OfShape(Shape{-1, 256}));
  const Edge weights = graph.AddConst("weights", Tensor(DType::kFloat32, {256, 256}));
  graph[1].inputs[1] = weights;
  graph.Prune();
  InferFacts(graph);
  const WorkEstimate work(graph, BuiltInKernels());
  const auto favours_gpu = [&work](int64_t batch, int threads) {
    return work.FavoursGpu(std::vector{Tensor(DType::kFloat32, {batch, 256})}, threads);
  };
  EXPECT_TRUE(work.depends_on_feeds());
  EXPECT_FALSE(favours_gpu(1, 1));
  EXPECT_TRUE(favours_gpu(1000, 1));
  EXPECT_FALSE(favours_gpu(1000, 256));
}

TEST(Placement, AValueIsCopiedOnceEachWay) {
  for (const Place sum : {Place::kDevice, Place::kHost}) {
    Graph graph = SquarePlusItself(4);
    const bool sums_on_device = sum == Place::kDevice;
    const Regions regions = {{false, true, sums_on_device}, {{}, {Place::kDevice, Place::kDevice}, {sum, sum}}};
    EXPECT_EQ(InsertCopies(graph, regions, false), std::vector<bool>{sums_on_device});
    std::string ops;
    for (NodeId id = 1; id < graph.size(); ++id) ops += fmt::format("{} ", graph[id].op);
    EXPECT_EQ(ops, sums_on_device ? "CopyToDevice MatMul AddV2 CopyToHost " : "CopyToDevice MatMul CopyToHost AddV2 ");
  }
}

}  // namespace
}  // namespace tfmini::test

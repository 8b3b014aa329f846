// Whole models: their answers, where their steps run, and their memory.
#include <algorithm>
#include <cmath>
#include <functional>

#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using bench::LstmForm;
using bench::SeededModel;

constexpr LstmForm kLoops[] = {LstmForm::kTensorArrayLoop, LstmForm::kTensorListLoop};
constexpr bench::BertSizes kSmallBert = {.batch = 2, .tokens = 9, .layers = 2, .hidden = 48, .vocabulary = 99};
constexpr bench::LstmSizes kSmallLstm = {.batch = 3, .steps = 7, .features = 5, .units = 9};

// Each output must lie within `tolerance` of its largest expected value.
void ExpectClose(const Ran& ran, const Ran& expected, double tolerance) {
  for (size_t output = 0; output < expected.outputs.size(); ++output) {
    ASSERT_EQ(ran.outputs[output].shape().ToString(), expected.outputs[output].shape().ToString());
    const auto* got = ran.outputs[output].data<float>();
    const auto* want = expected.outputs[output].data<float>();
    double largest = 0;
    double error = 0;
    int64_t worst = 0;
    for (int64_t i = 0; i < expected.outputs[output].size() && !std::isnan(error); ++i) {
      largest = std::fmax(largest, std::abs(want[i]));
      if (std::abs(got[i] - want[i]) <= error) continue;
      error = std::abs(got[i] - want[i]);
      worst = i;
    }
    EXPECT_TRUE(largest > 1e-3 && largest < 100) << "output " << output << " is degenerate: it reaches " << largest;
    EXPECT_LE(error / largest, tolerance)
        << "output " << output << ", element " << worst << " is " << got[worst] << ", expected " << want[worst];
  }
}

// The steps that `matches`, one to a line.
std::string StepsWhere(const Ran& ran, const std::function<bool(const StepInfo&)>& matches) {
  std::string lines;
  for (const StepInfo& step : ran.steps) {
    if (matches(step)) lines += Describe(step) + "\n";
  }
  return lines;
}

bool IsHeavy(const StepInfo& step) {
  return step.op.find("Conv") != std::string::npos || step.op.find("MatMul") != std::string::npos ||
         step.op == "CudnnRNN" || step.op == "_Recurrent";
}

void ExpectHeavyWorkOnGpu(const Ran& ran) {
  EXPECT_NE(StepsWhere(ran, IsHeavy), "");
  EXPECT_EQ(StepsWhere(ran, [](const StepInfo& step) { return IsHeavy(step) && step.backend != "gpu"; }), "");
}

// A step that a kernel declined makes its own trip to the host.
bool LeavesDevice(const StepInfo& step) { return step.op == "CopyToHost" || step.kernel == "by way of the host"; }

void ExpectOneTripToHost(const Model& model, const SeededModel& sample, const SessionOptions& options) {
  Ran ran = RunModel(model, sample.feeds, {sample.fetches.back()}, options);
  ExpectHeavyWorkOnGpu(ran);
  EXPECT_EQ(ran.steps.back().op, "CopyToHost");
  ran.steps.pop_back();
  EXPECT_EQ(StepsWhere(ran, LeavesDevice), "");
}

Model ExpectAgreement(const SeededModel& sample) {
  const Model model = sample.graph.Load();
  const Ran expected = RunSample(model, sample, {.device = "cpu"});
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kFp16}) {
    SCOPED_TRACE(precision == Precision::kFp32 ? "fp32" : precision == Precision::kTf32 ? "tf32" : "fp16");
    const Ran ran = RunSample(model, sample, OnGpu(precision));
    ExpectClose(ran, expected, precision == Precision::kFp32 ? 1e-4 : 3e-2);
    ExpectHeavyWorkOnGpu(ran);
  }
  ExpectOneTripToHost(model, sample, OnGpu());
  return model;
}

TEST(SeededModels, TheFormsOfTheLstmAgreeOnTheCpu) {
  const SeededModel one_op = bench::Lstm(LstmForm::kCudnnRnn, kSmallLstm);
  const Ran expected = RunSample(one_op.graph.Load(), one_op, {.device = "cpu"});
  for (const LstmForm form : kLoops) {
    const SeededModel loop = bench::Lstm(form, kSmallLstm);
    ExpectClose(RunSample(loop.graph.Load(), loop, {.device = "cpu"}), expected, 1e-5);
  }
}

TEST(SeededModels, OptimisationKeepsTheirAnswersOnTheCpu) {
  for (const SeededModel& sample : {bench::MobileNetV2(), bench::Bert(kSmallBert), bench::TinyMlp()}) {
    const Model model = sample.graph.Load();
    ExpectClose(RunSample(model, sample, {.device = "cpu"}),
                RunSample(model, sample, {.device = "cpu", .disable = {"all"}}), 1e-4);
  }
}

using GpuModels = GpuTest;

TEST_F(GpuModels, ResNet50) {
  const SeededModel sample = bench::ResNet50(2);
  ExpectOneTripToHost(ExpectAgreement(sample), sample, {.device = "auto"});
}

TEST_F(GpuModels, MobileNetV2) { ExpectAgreement(bench::MobileNetV2(3)); }

TEST_F(GpuModels, BertBase) { ExpectAgreement(bench::Bert()); }

TEST_F(GpuModels, EachKindOfNetworkCopiesOnlyItsResultBack) {
  for (const auto build : std::initializer_list<SeededModel (*)()>{
           [] { return bench::EfficientNetB0(3, 64); }, [] { return bench::DenseNet121(2, 64); },
           [] { return bench::ConvNeXtTiny(2, 64); }, [] { return bench::VitSmall(2, 80); },
           [] { return bench::CausalTransformer(2, 150); }, [] { return bench::UNet(2, 2, 32); },
           [] { return bench::UNet(3, 1, 16); }, [] { return bench::Segmenter(2, 64); },
           [] { return bench::WaveNet(2, 256); }, [] { return bench::KeywordSpotter(2); },
           [] { return bench::Recommender(2, 9); }}) {
    SeededModel sample = build();
    sample.fetches.resize(1);
    SCOPED_TRACE(sample.feeds[0].second.shape().ToString());
    ExpectAgreement(sample);
  }
}

TEST_F(GpuModels, LstmAsCudnnRnn) {
  for (const int32_t batch : {1, 64}) ExpectAgreement(bench::Lstm(LstmForm::kCudnnRnn, {.batch = batch}));
}

TEST_F(GpuModels, LstmAsLoop) {
  for (const LstmForm form : kLoops) ExpectAgreement(bench::Lstm(form));
}

using GpuPlacement = GpuTest;

TEST_F(GpuPlacement, LoopsCopyNothingAndCountOnTheHost) {
  for (const LstmForm form : kLoops) {
    SCOPED_TRACE(form == kLoops[0] ? "TensorArray" : "TensorList");
    const SeededModel sample = bench::Lstm(form, kSmallLstm);
    const Model model = sample.graph.Load();
    const Ran ran = RunSample(model, sample, {.device = "gpu", .disable = {"recurrent"}});
    ExpectClose(ran, RunSample(model, sample, {.device = "cpu"}), 1e-4);
    const auto copies_in_loop = [](const StepInfo& step) {
      return step.loop_depth > 0 && (LeavesDevice(step) || step.op == "CopyToDevice");
    };
    EXPECT_EQ(StepsWhere(ran, copies_in_loop), "");
    const auto counts = [](const StepInfo& step) { return step.op == "Less" || step.op == "Shape"; };
    EXPECT_NE(StepsWhere(ran, counts), "");
    EXPECT_EQ(StepsWhere(ran, [&](const StepInfo& step) { return counts(step) && step.backend == "gpu"; }), "");
  }
}

TEST_F(GpuPlacement, ShapeArithmeticStaysOnTheHost) {
  const SeededModel sample = bench::Bert(kSmallBert);
  const Model model = sample.graph.Load();
  const Ran ran = RunSample(model, sample, OnGpu());
  ExpectClose(ran, RunSample(model, sample, {.device = "cpu"}), 1e-4);
  EXPECT_NE(StepsWhere(ran, [](const StepInfo& step) { return step.op == "Pack"; }), "");
  EXPECT_EQ(StepsWhere(ran, [](const StepInfo& step) { return step.op == "Pack" && step.backend == "gpu"; }), "");
}

TEST_F(GpuPlacement, ATinyModelTakesTheCardOnlyWhenAsked) {
  const SeededModel sample = bench::TinyMlp();
  const Model model = sample.graph.Load();
  const Ran ran = RunSample(model, sample, {.device = "auto"});
  EXPECT_EQ(StepsWhere(ran, [](const StepInfo& step) { return step.backend == "gpu"; }), "");
  ExpectOneTripToHost(model, sample, OnGpu());
}

TEST_F(GpuPlacement, AutoGivesATinyModelsHugeBatchesToTheCard) {
  const Model model = bench::TinyMlp().graph.Load();
  Call call = Session(model, {.threads = 2}).Prepare({"input"}, {"output"});
  std::mt19937 random(1);
  for (const int64_t batch : {1, 20000, 2, 20000}) {
    const Tensor x = RandomFloats({batch, 64}, random);
    const Ran ran{call.Run({x}), call.Explain()};
    ExpectClose(ran, RunModel(model, {{"input", x}}, {"output"}, {.device = "cpu"}), 1e-4);
    EXPECT_EQ(std::ranges::count(ran.steps, "gpu", &StepInfo::backend) > 0, batch > 2);
  }
}

TEST_F(GpuPlacement, ARandomStreamGoesOnWhenAutoChangesTheDevice) {
  SeededModel sample = bench::TinyMlp();
  sample.graph.Add("noise", "RandomUniform", {sample.graph.Add("shape", "Shape", {"output"})},
                   {{"dtype", Attr::Type(DType::kFloat32)}, {"seed", Attr::Int(1)}, {"seed2", Attr::Int(2)}});
  sample.graph.Add("dropped", "Mul", {"output", "noise"});
  const Model model = sample.graph.Load();
  Call call = Session(model, {.threads = 2}).Prepare({"input"}, {"dropped"});
  Call on_cpu = Session(model, {.device = "cpu"}).Prepare({"input"}, {"dropped"});
  std::mt19937 random(1);
  for (const int64_t batch : {1, 20000, 2, 20000}) {
    const Tensor x = RandomFloats({batch, 64}, random);
    const Ran ran{call.Run({x}), call.Explain()};
    ExpectClose(ran, {on_cpu.Run({x})}, 1e-4);
    EXPECT_EQ(std::ranges::count(ran.steps, "gpu", &StepInfo::backend) > 0, batch > 2);
  }
}

TEST_F(GpuPlacement, WorkForEachClassFollowsOneDownload) {
  constexpr int32_t kClasses = 12;
  GraphBuilder graph;
  std::mt19937 random(1);
  graph.Add("logits", "MatMul", {graph.Input("x", DType::kFloat32), graph.Const(RandomFloats({8, kClasses}, random))});
  graph.Add("scores", "Softmax", {"logits"});
  std::vector<std::string> parts;
  for (int32_t label = 0; label < kClasses; ++label) {
    const std::string name = "class_" + std::to_string(label);
    graph.Add(name, "Slice", {"scores", graph.Const(Ints({0, label})), graph.Const(Ints({-1, 1}))});
    graph.Add(name + "/passes", "Greater", {name, graph.Const(Tensor::Scalar(0.2F))});
    parts.push_back(
        graph.Add(name + "/kept", "GatherNd", {name, graph.Add(name + "/at", "Where", {name + "/passes"})}));
  }
  parts.push_back(graph.Const(Tensor::Scalar(0)));
  graph.Add("y", "ConcatV2", parts);
  const NamedTensors feeds = {{"x", RandomFloats({50, 8}, random)}};
  const Ran ran = graph.Run(feeds, {"y"}, OnGpu());
  ExpectClose(ran, graph.Run(feeds, {"y"}, {.device = "cpu"}), 1e-4);
  EXPECT_EQ(ran.StepOf("scores").backend, "gpu");
  EXPECT_EQ(std::ranges::count_if(ran.steps, LeavesDevice), 1);
}

// These read the card's free memory, so nothing else may use the card meanwhile.
using GpuMemory = GpuTest;

// The driver hands out memory in pages of 2 MiB, and keeps a few for itself.
constexpr int64_t kSlack = 4 << 20;

int64_t FreeBytes() { return ListDevices().gpus[0].free_bytes; }

TEST_F(GpuMemory, DoesNotGrowOverAThousandRunsWithChangingShapes) {
  GraphBuilder graph;
  std::mt19937 random(1);
  graph.Add("conv", "Conv2D", {graph.Input("x", DType::kFloat32), graph.Const(RandomFloats({3, 3, 8, 32}, random))},
            {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  graph.Add("rows", "Reshape", {graph.Add("relu", "Relu", {"conv"}), graph.Const(Ints({-1, 32}))});
  graph.Add("wide", "MatMul", {"rows", graph.Const(RandomFloats({32, 256}, random))});
  graph.Add("y", "Mean", {graph.Add("softmax", "Softmax", {"wide"}), graph.Const(Ints({0}))});
  Call convolution = Session(graph.Load(), OnGpu()).Prepare({"x"}, {"y"});
  const SeededModel lstm = bench::Lstm(LstmForm::kTensorArrayLoop, {.features = 8, .layers = 1});
  Call loop = Session(lstm.graph.Load(), OnGpu()).Prepare({"input"}, lstm.fetches);
  const auto run = [&](int64_t i) {
    convolution.Run({Tensor(DType::kFloat32, {1 + i % 3, 16 + 9 * (i % 5), 48 + i % 2, 8})});
    loop.Run({Tensor(DType::kFloat32, {1 + 17 * (i % 3), 1 + i % 10, 8})});
  };
  // CUDA loads the code for each shape when it is first needed, and a shape is recorded when it repeats.
  for (int i = 0; i < 300; ++i) run(i % 90 / 3);
  const int64_t before = FreeBytes();
  for (int i = 0; i < 1000; ++i) run(static_cast<int64_t>(random() % 30));
  EXPECT_LE(before - FreeBytes(), kSlack);
}

// One matmul whose weights dwarf all else.
constexpr int64_t kWeightBytes = 128 << 20;

SeededModel HeavyWeights() {
  SeededModel sample;
  std::mt19937 random(1);
  const std::string weights = sample.graph.Const(RandomFloats({4096, kWeightBytes / 4 / 4096}, random));
  sample.fetches = {sample.graph.Add("y", "MatMul", {sample.graph.Input("x", DType::kFloat32), weights})};
  sample.feeds = {{"x", RandomFloats({2, 4096}, random)}};
  return sample;
}

TEST_F(GpuMemory, IsFreeAgainAfterTheModelIsDestroyed) {
  for (const SeededModel& sample : {HeavyWeights(), bench::MobileNetV2(4), bench::Lstm(LstmForm::kCudnnRnn)}) {
    SCOPED_TRACE(sample.fetches[0]);
    const auto free_while_alive = [&sample] {
      Session session(sample.graph.Load(), OnGpu());
      session.Run(sample.feeds, sample.fetches);
      return FreeBytes();
    };
    free_while_alive();  // Code that CUDA has loaded stays.
    const int64_t before = FreeBytes();
    for (int round = 0; round < 3; ++round) EXPECT_LT(free_while_alive(), before);
    EXPECT_LE(before - FreeBytes(), kSlack);
  }
}

TEST_F(GpuMemory, SessionsShareTheWeights) {
  const SeededModel sample = HeavyWeights();
  const auto taken_by_run = [&sample](Session& session) {
    const int64_t before = FreeBytes();
    session.Run(sample.feeds, sample.fetches);
    return before - FreeBytes();
  };
  {
    // Code that CUDA has loaded stays, and so do the cuBLAS handles of two sessions.
    const Model earlier = sample.graph.Load();
    Session sessions[] = {Session(earlier, OnGpu()), Session(earlier, OnGpu())};
    for (Session& session : sessions) session.Run(sample.feeds, sample.fetches);
  }
  const Model model = sample.graph.Load();
  Session first(model, OnGpu());
  Session second(model, OnGpu());
  const int64_t taken_by_first = taken_by_run(first);
  EXPECT_GE(taken_by_first - taken_by_run(second), kWeightBytes - kSlack) << "the first took " << taken_by_first;
}

TEST_F(GpuMemory, TwoSetsOfFetchesShareTheWeights) {
  constexpr int64_t kHalfOfItsWeights = 49 << 20;
  const SeededModel sample = bench::ResNet50();
  Session session(sample.graph.Load(), OnGpu());
  session.Run(sample.feeds, {"logits"});
  const int64_t before = FreeBytes();
  session.Run(sample.feeds, {"probabilities"});
  const int64_t taken = before - FreeBytes();
  RecordProperty("bytes_for_the_second", std::to_string(taken));
  EXPECT_LT(taken, kHalfOfItsWeights);
}

}  // namespace
}  // namespace tfmini::test

// The GPU's recurrent kernels against the loops that they replace. The golden suites hold further cells.
#include <algorithm>

#include "registry/ops/ids.h"
#include "registry/ops/recurrent_spec.h"
#include "tests/gpu/gpu_testing.h"
#include "tests/support/recurrent_loops.h"

namespace tfmini::test {
namespace {

using GpuRecurrent = GpuTest;

bool HasResidentKernel() { return CodeArchitecture() >= 90 && ListDevices().cuda != "12.0"; }

std::string KernelOf(const Ran& ran, std::string_view op) {
  const auto step = std::ranges::find(ran.steps, op, &StepInfo::op);
  return step != ran.steps.end() ? step->kernel : "none";
}

TEST_F(GpuRecurrent, BothKernelsAgreeWithTheLoops) {
  const std::tuple<int, int, int, bool> sizes[] = {{1, 3, 2, true},      {70, 6, 37, true},  {150, 20, 3, true},
                                                   {256, 30, 130, true}, {257, 5, 3, false}, {5, 3, 20000, false}};
  for (const auto& [units, steps, batch, is_resident] : sizes) {
    for (const CellLoop& loop : CellLoops(7, units)) {
      SCOPED_TRACE(
          fmt::format("{} units, kind {}, limit {}", units, static_cast<int>(loop.kind), static_cast<int>(loop.limit)));
      Ran ran;
      ASSERT_EQ(DifferenceFromLoops(loop.Write().Load(), loop.Feeds(steps, batch), loop.Fetches(), OnGpu(), &ran), "");
      ASSERT_EQ(ran.outputs.size(), loop.Fetches().size());
      EXPECT_EQ(KernelOf(ran, op::kRecurrent.name),
                is_resident && HasResidentKernel() ? "recurrent resident" : "recurrent stepwise");
    }
  }
}

TEST_F(GpuRecurrent, NoStepsAndNoSequencesAreAsInTheLoop) {
  for (const CellLoop& loop : CellLoops(3, 5)) {
    const Model model = loop.Write().Load();
    EXPECT_EQ(DifferenceFromLoops(model, loop.Feeds(0, 2), {"last_h"}, OnGpu()), "");
    EXPECT_EQ(DifferenceFromLoops(model, loop.Feeds(3, 0), loop.Fetches(), OnGpu()), "");
  }
}

TEST_F(GpuRecurrent, SmallBatchesOfCudnnRnnRunResident) {
  if (!HasResidentKernel()) GTEST_SKIP() << "it needs sm_90 and CUDA 12.1";
  for (const int32_t batch : {1, 5000}) {
    const bench::SeededModel sample =
        bench::Lstm(bench::LstmForm::kCudnnRnn, {.batch = batch, .steps = 2, .features = 4, .units = 160});
    const Ran ran = RunSample(sample.graph.Load(), sample, OnGpu());
    EXPECT_EQ(KernelOf(ran, "CudnnRNN"), batch == 1 ? "resident rnn" : "cudnn rnn");
  }
}

TEST_F(GpuRecurrent, WhatOnlyTheLoopBroadcastsRunsAsTheLoop) {
  const CellLoop loop;
  NamedTensors feeds = loop.Feeds(4, 3);
  feeds[0] = loop.Feeds(4, 1)[0];
  Ran ran;
  EXPECT_EQ(DifferenceFromLoops(loop.Write().Load(), feeds, loop.Fetches(), OnGpu(), &ran), "");
  EXPECT_EQ(ran.outputs.size(), loop.Fetches().size());
  EXPECT_EQ(CountLayers(ran), 0);
}

}  // namespace
}  // namespace tfmini::test

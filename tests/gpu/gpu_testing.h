#pragma once

#include <gtest/gtest.h>

#include "bench/models/models.h"
#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {

// For the tests that need a card.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    static const DeviceReport report = ListDevices();
    if (report.gpus.empty()) GTEST_SKIP() << report.problem;
  }
};

// What the GPU's code was compiled for, such as 90. It is older than the card where the driver has compiled PTX.
int CodeArchitecture();

inline SessionOptions OnGpu(Precision precision = Precision::kFp32) {
  return {.device = "gpu", .precision = precision};
}

inline Ran RunSample(const Model& model, const bench::SeededModel& sample, const SessionOptions& options) {
  return RunModel(model, sample.feeds, sample.fetches, options);
}

// Such as "'conv' (Conv2D) on cpu, by way of the host; cudnn convolution (gpu): the reason".
inline std::string Describe(const StepInfo& step) {
  std::string text = "'" + step.nodes[0] + "' (" + step.op + ") on " + step.backend + ", " + step.kernel;
  for (const std::string& reason : step.declined) text += "; " + reason;
  return text;
}

}  // namespace tfmini::test

#pragma once

#include <gmock/gmock.h>

#include "tests/support/graph_builder.h"

namespace tfmini::test {

inline constexpr char kAddOneLibrary[] = TFMINI_BINARY_DIR "/libadd_one.so";
inline constexpr char kAddOneSource[] = TFMINI_SOURCE_DIR "/examples/add_one/add_one_nvrtc.cu";
inline constexpr char kSampleLibrary[] = TFMINI_BINARY_DIR "/libbilinear_sample.so";
inline constexpr char kSampleSource[] = TFMINI_SOURCE_DIR "/examples/bilinear_sample/bilinear_sample_nvrtc.cu";

inline bool HasGpu() { return !ListDevices().gpus.empty(); }

// y = op(x).
inline GraphBuilder OneNode(const std::string& op, DType dtype = DType::kInt32, AttrMap attrs = {}) {
  GraphBuilder graph;
  graph.Add("y", op, {graph.Input("x", dtype)}, std::move(attrs));
  return graph;
}

// The step must be a plug-in's, and on this device.
inline void ExpectPluginStep(const StepInfo& step, const std::string& device) {
  EXPECT_EQ(step.backend, "plugin");
  EXPECT_EQ(step.kernel.find("on the GPU") != std::string::npos, device == "gpu") << step.kernel;
}

}  // namespace tfmini::test

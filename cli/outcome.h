#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/timing.h"
#include "tfmini/tfmini.h"

namespace tfmini::cli {

struct Failure {
  std::optional<ErrorCode> code;  // None for a wrong command line.
  std::string message;
};

// All that the command has to say, as far as it got. It is shown as text or as JSON.
struct Outcome {
  std::optional<DeviceReport> devices;
  std::optional<ModelReport> model;
  std::string frozen;  // The path that was written, like `trace` and `saved`.
  std::optional<std::vector<StepInfo>> steps;
  std::optional<NamedTensors> outputs;
  std::optional<Benchmark> benchmark;
  std::vector<OpTime> profile;
  std::string trace;
  std::string saved;
  std::vector<Message> messages;
  std::optional<Failure> failure;
};

}  // namespace tfmini::cli

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/comparison.h"
#include "cli/errors.h"
#include "cli/ranking.h"
#include "cli/timing.h"
#include "tfmini/tfmini.h"

namespace tfmini::cli {

// What became of one file of a folder.
struct FileReport {
  enum class Status { kDone, kSkipped, kFailed };
  std::string input;
  Status status = Status::kSkipped;
  std::vector<std::string> saved;
  std::vector<Ranking> rankings;
  std::vector<Message> messages;
  std::optional<Failure> failure;
};

// All that the command has to say, as far as it got. It is shown as text or as JSON.
struct Outcome {
  std::optional<DeviceReport> devices;
  std::optional<ModelReport> model;
  std::optional<std::vector<TensorInfo>> tensors;
  std::string frozen;  // The path that was written, like `trace` and `saved`.
  std::optional<std::vector<StepInfo>> steps;
  std::string dump;
  bool draws_plan = false;
  std::optional<NamedTensors> outputs;
  std::vector<Ranking> rankings;
  std::vector<Comparison> comparisons;
  std::optional<std::vector<FileReport>> files;
  std::optional<Benchmark> benchmark;
  std::vector<OpTime> profile;
  std::string trace;
  std::string saved;
  std::vector<std::string> pictures;
  std::vector<Message> messages;
  std::optional<Failure> failure;
};

}  // namespace tfmini::cli

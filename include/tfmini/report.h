// Plain data in which tfmini describes a model, a plan and a run.
// Strings hold text from the model as it was; escape them before they reach a terminal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tfmini/dtype.h"
#include "tfmini/shape.h"

namespace tfmini {

struct TensorInfo {
  std::string name;               // What to feed or fetch: a signature key, or else the same as `tensor`.
  std::string tensor;             // "node:index".
  DType dtype = DType::kInvalid;  // Invalid if an unknown op hides it.
  PartialShape shape;
  bool has_default = false;  // An input that need not be fed.
};

struct Signature {
  std::string key;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::string method;  // For servers, such as "tensorflow/serving/predict". May be empty.
};

// Something that holds for a number of nodes of one op.
struct Finding {
  std::string op;
  std::string text;
  std::string first_node;
  int64_t nodes = 0;
};

struct ModelReport {
  std::string format;  // Such as "GraphDef" or "SavedModel".
  int producer = 0;
  int64_t nodes = 0;
  int64_t functions = 0;
  // The TensorFlow releases that can have written the file, judged by its ops and attrs. Empty for an open end.
  std::string oldest_release;
  std::string newest_release;
  std::vector<std::string> release_evidence;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Signature> signatures;
  std::map<std::string, int64_t> op_counts;
  std::vector<Finding> missing_ops;  // Those that `outputs` need. The text names the library that each comes from.
  std::vector<Finding> merges;       // OpDefs of one op that differed, and what became of them.
  std::vector<Finding> adaptations;
  std::vector<Finding> warnings;
  std::vector<Finding> other_missing_ops;  // Only other parts of the file need them, such as those for training.
  bool runs = false;                       // Whether `outputs` can be computed from `inputs`.
  std::string problem;                     // Why not.
};

// One step of a plan.
struct StepInfo {
  std::string op;
  std::vector<std::string> nodes;     // The graph's nodes that the step computes.
  std::string backend;                // "cpu", "mkl", "gpu" or "plugin".
  std::string kernel;                 // The one that ran last; before any run, the first choice.
  std::vector<std::string> declined;  // Why faster kernels were passed over.
  int loop_depth = 0;
  std::vector<size_t> reads;         // The steps whose results it takes, as indices into the list from Call::Explain.
  std::vector<std::string> feeds;    // The feeds that it takes, and the fetches that come from it, by the names that
  std::vector<std::string> fetches;  // the call was prepared with.
};

// One execution of a step.
struct StepEvent {
  size_t step = 0;  // Index into the list from Call::Explain.
  double start_us = 0;
  double duration_us = 0;
  double device_us = 0;  // How long a GPU worked on it.
};

struct Message {
  enum class Kind {
    kWarning,  // Something was tolerated.
    kPrint,    // The graph's Print ops.
  };
  Kind kind = Kind::kWarning;
  std::string text;
};

}  // namespace tfmini

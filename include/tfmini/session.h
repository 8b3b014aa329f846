#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tfmini/devices.h"
#include "tfmini/export.h"
#include "tfmini/model.h"
#include "tfmini/report.h"
#include "tfmini/tensor.h"

namespace tfmini {

struct SessionOptions {
  // "cpu"; "gpu" or "gpu:N", which put on that card all the tensor work that it has a kernel for; or "auto", which
  // uses the first GPU where there is one and the work is large enough.
  std::string device = "auto";
  // 0 means one for each processor that the process may use. With 1, no thread is created.
  int threads = 0;
  // Optimisations to switch off, by the names that Optimizations() lists, or "all".
  std::vector<std::string> disable;
  Precision precision = Precision::kFp32;
  // A cudaStream_t to queue the work on, after what it holds already. Null gives the session its own.
  void* stream = nullptr;
  // Leaves results, but for strings, on the GPU; `device` must name one. With `stream`, a run may return before they
  // are complete, and a fault in the data, such as an index out of range, may then be reported by a later run.
  bool results_on_device = false;
  // Chooses no GPU algorithm by timing it, so that the same input gives the same bits. On the CPU it always does.
  bool deterministic = false;
  // These stop a Run or a Prepare by an Error with kCancelled, and the session stays usable. The time counts from the
  // start of each such call; 0 means no timeout. The Cancellation must outlive the session and its calls.
  double timeout_seconds = 0;
  const Cancellation* cancellation = nullptr;
};

// The names that SessionOptions::disable takes.
TFMINI_API std::vector<std::string> Optimizations();

// The compiler's passes in their order, by the names that Session::Dump takes. They may change with any release.
TFMINI_API std::vector<std::string> Passes();

// A run whose names have been looked up and whose plan has been made. It shares its session's state and keeps it
// alive; one thread at a time may use a session and its calls.
class TFMINI_API Call {
 public:
  // Takes the feeds, and gives the results, in the order of Session::Prepare. Throws Error; the call stays usable.
  std::vector<Tensor> Run(const std::vector<Tensor>& feeds);

  // The same, into `results`. An entry from Tensor::Borrow is written in place and must have the result's type and
  // shape. Any other entry is replaced, reusing its memory if it fits and nothing else shares it.
  void Run(const std::vector<Tensor>& feeds, std::vector<Tensor>& results);

  // Runs once and times each step.
  std::vector<StepEvent> Profile(const std::vector<Tensor>& feeds);

  // The plan's steps in order, loop bodies included.
  std::vector<StepInfo> Explain() const;

  // Whether a run may write a variable or a table, or advance an iterator, and so change what the session's later runs
  // give.
  bool ChangesState() const;

  class Impl;

 private:
  friend class Session;
  explicit Call(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

// Runs a model. It holds the options, the working memory and the variables that runs write.
// One thread at a time may use it; give each thread its own, made from one Model.
class TFMINI_API Session {
 public:
  // Throws Error if an option is invalid or the device is not usable.
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  // Computes `fetches` from `feeds`, and runs the nodes in `targets` for their effect. Any tensor can
  // be fed, and fetched too unless it lies in a loop or is a resource or a variant. A feed of another numeric type is
  // converted where its values fit. The results own their memory. Throws Error; the session stays usable.
  std::vector<Tensor> Run(const NamedTensors& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets = {});

  // Runs any of Model::signatures(), whichever the model was loaded with. Takes its inputs, and gives all its outputs,
  // by their keys. Throws Error.
  NamedTensors RunSignature(const std::string& key, const NamedTensors& inputs);

  // Does the look-ups and the planning of Run ahead of time.
  Call Prepare(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
               const std::vector<std::string>& targets = {});

  // The same for feeds that need not have the shapes that their placeholders declare. The ops still check theirs. Its
  // plan may be slower.
  Call PrepareForAnyShapes(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                           const std::vector<std::string>& targets = {});

  // The graph that Prepare has after one of the Passes(), as text for people to read. Throws Error.
  std::string Dump(const std::string& pass, const std::vector<std::string>& feeds,
                   const std::vector<std::string>& fetches, const std::vector<std::string>& targets = {}) const;

  // A model whose variables and tables start as this session has them now. It shares their memory, and its sessions
  // compile the variables as constants.
  Model Snapshot() const;

  // Each takes the place of the option, or of an earlier call, for later runs. Throws Error for an invalid timeout.
  void SetTimeout(double seconds);
  // These are files and folders that the graph may read besides those that its model allows.
  void AllowRead(const std::vector<std::filesystem::path>& paths);

  // The warnings and printed text since the last call. Each warning is given once.
  std::vector<Message> TakeMessages();

  class Impl;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace tfmini

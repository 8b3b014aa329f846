#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "compiler/plan.h"
#include "runtime/devices/queued_runs.h"
#include "runtime/execute/replayer.h"
#include "runtime/execute/step_kernels.h"

namespace tfmini {

// Carries out one plan for one session: it holds the kernels and the slots.
class Executor {
 public:
  struct Setting {
    const KernelTable* kernels;
    HostBackends backends;
    WeightStore* store;
    Arena* arena;  // May be null.
    SessionState* state;
    Stream* stream = nullptr;      // Needed if the plan uses the device.
    QueuedRuns* queued = nullptr;  // If given, a run does not wait for the stream's work.
    bool is_nested = false;        // It runs inside a step of another plan, and may be fed handles.
  };

  // What the caller calls the feeds and the fetches, for messages.
  struct Names {
    std::vector<std::string> feeds;
    std::vector<std::string> fetches;
  };

  // Throws Error, naming the node, if one has no kernel.
  Executor(std::shared_ptr<const Plan> plan, const Setting& setting);

  // As Call::Run. With `events`, each step is timed. Throws Error, or LoopNeeded if the plan has fused loops.
  void Run(const Names& names, const std::vector<Tensor>& feeds, std::vector<Tensor>& results,
           std::vector<StepEvent>* events = nullptr);

  std::vector<StepInfo> Explain() const;
  const Plan& plan() const { return *plan_; }

 private:
  struct FeedType {
    DType dtype;
    PartialShape shape;
  };
  struct Step {
    KernelChoice& kernel;
    std::span<const DType> output_types;
    Stream* stream;
    bool has_strings;
  };

  Step MakeStep(const Node& node);
  Tensor DeviceConstant(const Tensor& value);
  Tensor Placed(const Tensor& feed, size_t index, DType dtype) const;
  void Deliver(const Tensor& value, Tensor& result) const;
  void Abandon();
  void Feed(const Names& names, const std::vector<Tensor>& feeds);
  template <bool kTimed>
  void Execute(int32_t from, int32_t to, std::vector<Tensor>& results, std::vector<StepEvent>* events);
  void RunKernel(const Instruction& instruction);
  void SettleStrings(const Instruction& instruction);
  void RunSwitch(const Instruction& instruction);
  void RunMerge(const Instruction& instruction);
  void RunIterate(const Instruction& instruction);
  void SetValueIndex(const Instruction& instruction, int32_t index);
  void Fetch(const Names& names, std::vector<Tensor>& results);
  bool Holds(Range conditions) const;
  Tensor Take(const Instruction& instruction, uint32_t operand);

  std::shared_ptr<const Plan> plan_;
  const Program& program_;
  Setting setting_;
  std::vector<std::shared_ptr<const Tensor>> device_constants_;
  StepKernels kernels_;
  std::vector<Step> steps_;
  std::vector<Tensor> slots_;
  std::vector<KernelContext::Input> operands_;
  std::vector<int32_t> flags_;
  std::vector<FeedType> feed_types_;
  std::optional<Replayer> replayer_;
};

}  // namespace tfmini

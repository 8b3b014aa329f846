#include "runtime/execute/executor.h"

#include <algorithm>
#include <chrono>

#include "core/arena.h"
#include "core/session_state.h"
#include "core/text_memory.h"
#include "core/threads.h"
#include "core/weight_store.h"
#include "core/work.h"
#include "registry/dispatch/node_view.h"
#include "runtime/devices/device_tensors.h"

namespace tfmini {
namespace {

using Kind = Instruction::Kind;

std::string StepLabel(const Node& node) {
  std::string label = node.Label();
  for (size_t i = 0; i < node.absorbed.size(); ++i) {
    label += fmt::format("{}'{}'", i == 0 ? ", fused with " : ", ", node.absorbed[i]);
  }
  return label;
}

}  // namespace

Executor::Executor(std::shared_ptr<const Plan> plan, const Setting& setting)
    : plan_(std::move(plan)),
      program_(plan_->program),
      setting_(setting),
      slots_(program_.slot_count),
      flags_(program_.flag_count) {
  const Graph& graph = plan_->graph;
  const ScopedStream entered(setting.stream);
  for (size_t i = 0; i < program_.constants.size(); ++i) {
    const Node& node = graph[program_.constants[i]];
    slots_[i] = node.on_device ? DeviceConstant(node.value) : node.value;
  }
  operands_.reserve(program_.operands.size());
  for (const Operand operand : program_.operands) operands_.push_back({&slots_[operand.slot], operand.last_use});
  for (const NodeId feed : graph.feeds) {
    feed_types_.push_back({graph[feed].types[0], graph[feed].attrs.GetShape("shape")});
  }
  steps_.reserve(program_.steps.size());
  for (const Program::Step step : program_.steps) steps_.push_back(MakeStep(graph[step.node]));
  if (!plan_->segments.empty()) replayer_.emplace(*plan_, Registers{slots_, flags_}, *setting.stream, setting.arena);
}

Executor::Step Executor::MakeStep(const Node& node) try {
  const NodeView view = ViewOfNode(plan_->graph, node, *setting_.kernels, setting_.store);
  auto& [kernel, output_types] = kernels_.For(node, view, setting_.backends);
  const bool has_strings =
      std::ranges::count(view.input_types, DType::kString) + std::ranges::count(node.types, DType::kString) > 0;
  return {kernel, output_types, node.on_device ? setting_.stream : nullptr, has_strings};
} catch (...) {
  RethrowWithContext(StepLabel(node));
}

Tensor Executor::DeviceConstant(const Tensor& value) {
  Device& device = setting_.stream->device();
  const auto upload = [&] { return CopyToDevice(value, device); };
  device_constants_.push_back(setting_.store->Get<Tensor>(value, fmt::format("on GPU {}", device.ordinal()), upload));
  return AttachedTo(*setting_.stream, *device_constants_.back());
}

void Executor::Run(const Names& names, const std::vector<Tensor>& feeds, std::vector<Tensor>& results,
                   std::vector<StepEvent>* events) {
  const ScopedStream entered(setting_.stream);
  try {
    CheckStop();
    if (setting_.queued != nullptr) setting_.queued->Begin(feeds);
    Feed(names, feeds);
    const auto count = static_cast<int32_t>(program_.instructions.size());
    events != nullptr ? Execute<true>(0, count, results, events) : Execute<false>(0, count, results, nullptr);
    Fetch(names, results);
    if (setting_.queued != nullptr) {
      setting_.queued->End(*setting_.stream, results);
    } else if (setting_.stream != nullptr) {
      setting_.stream->Synchronize();
    }
  } catch (...) {
    Abandon();
    throw;
  }
  if (!setting_.is_nested) setting_.state->EndRun();
  for (const Slot slot : program_.feeds) slots_[slot].Reset();
  for (const Program::Fetch& fetch : program_.fetches) {
    if (fetch.slot >= std::ssize(program_.constants)) slots_[fetch.slot].Reset();
  }
  if (setting_.arena != nullptr) setting_.arena->Consolidate();
}

void Executor::Abandon() {
  try {
    if (setting_.stream != nullptr) setting_.stream->Synchronize();
  } catch (const Error&) {
    // A further fault of the failed run must not reach the next one.
  }
  if (!setting_.is_nested) setting_.state->EndRun();
  std::for_each(slots_.begin() + std::ssize(program_.constants), slots_.end(), [](Tensor& slot) { slot.Reset(); });
}

Tensor Executor::Placed(const Tensor& feed, size_t index, DType dtype) const {
  if (!feed.on_device()) return feed.As(dtype);
  Stream* stream = setting_.stream;
  if (stream != nullptr && feed.device() != stream->device().ordinal()) stream = nullptr;
  if (stream != nullptr && plan_->device_feeds[index] && feed.dtype() == dtype) return AttachedTo(*stream, feed);
  return OnHost(feed, stream, setting_.arena).As(dtype);
}

void Executor::Deliver(const Tensor& value, Tensor& result) const {
  const bool fits = result.dtype() == value.dtype() && result.shape() == value.shape();
  const bool to_device = plan_->results_on_device && IsPlainData(value.dtype()) && value.size() != 0;
  if (IsBorrowed(result)) {
    if (!fits) {
      Fail("the result is {} {}, but the caller's buffer is {} {}", value.dtype(), value.shape(), result.dtype(),
           result.shape());
    }
  } else if (!fits || !IsExclusive(result) ||
             result.device() != (to_device ? setting_.stream->device().ordinal() : -1)) {
    result = to_device ? setting_.stream->device().Allocate(value.dtype(), value.shape())
                       : AllocateTensor(value.dtype(), value.shape());
  }
  if (result.raw_data() == value.raw_data()) return;
  if (value.on_device() || result.on_device()) return CopyAcross(value, 0, result, 0, value.size(), setting_.stream);
  if (setting_.stream != nullptr && IsBorrowed(result)) setting_.stream->FinishUploads();  // It may hold a feed.
  if (!IsPlainData(value.dtype())) return CopyElements(value, 0, result, 0, value.size());
  const ScopedNoStop whole;
  ParallelFor(value.size(), static_cast<double>(DTypeSize(value.dtype())) / 16,
              [&](int64_t begin, int64_t end) { CopyElements(value, begin, result, begin, end - begin); });
}

void Executor::Feed(const Names& names, const std::vector<Tensor>& feeds) {
  if (feeds.size() != program_.feeds.size()) {
    Fail("the call was prepared for {} feeds, but is given {}", program_.feeds.size(), feeds.size());
  }
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Tensor& value = feeds[i];
    const auto& [dtype, shape] = feed_types_[i];
    try {
      if (!value.has_value()) Fail("the tensor holds no value");
      if (IsHandle(value.dtype()) && !setting_.is_nested) Fail("a {} cannot be fed", value.dtype());
      if (!AreCompatible(shape, value.shape())) Fail("the value has shape {}", value.shape());
      slots_[program_.feeds[i]] = Placed(value, i, dtype == DType::kInvalid ? value.dtype() : dtype);
    } catch (...) {
      RethrowWithContext(fmt::format("input '{}' takes {} {}", names.feeds[i], dtype, ToString(shape)));
    }
  }
}

template <bool kTimed>
void Executor::Execute(int32_t from, int32_t to, std::vector<Tensor>& results, std::vector<StepEvent>* events) {
  using Clock = std::chrono::steady_clock;
  using Microseconds = std::chrono::duration<double, std::micro>;
  [[maybe_unused]] const Clock::time_point start = kTimed ? Clock::now() : Clock::time_point();
  const Instruction* const first = program_.instructions.data();
  const Instruction* const end = first + to;
  const Instruction* at = first + from;
  const Work* const stoppable = Work::Stoppable();
  try {
    while (at != end) {
      const Instruction* next = at + 1;
      switch (at->kind) {
        case Kind::kDownload:
          // A timed run ignores the segments.
          if constexpr (!kTimed) {
            slots_[at->output] = Take(*at, 0);
            break;
          }
          [[fallthrough]];
        case Kind::kKernel:
          if (stoppable != nullptr) stoppable->CheckStop();
          if constexpr (kTimed) {
            StepEvent& event = events->emplace_back(StepEvent{static_cast<size_t>(at->argument)});
            const auto run = [&] {
              event.start_us = Microseconds(Clock::now() - start).count();
              RunKernel(*at);
              event.duration_us = Microseconds(Clock::now() - start).count() - event.start_us;
            };
            Stream* const stream = steps_[at->argument].stream;
            stream != nullptr ? void(event.device_us = stream->Time(run)) : run();
            event.duration_us = std::max(event.duration_us, event.device_us);
          } else {
            RunKernel(*at);
          }
          break;
        case Kind::kSkip:
          if (Holds(at->conditions)) {
            at = next;
            continue;
          }
          next = first + at->argument;
          break;
        case Kind::kSwitch:
          RunSwitch(*at);
          break;
        case Kind::kMerge:
          RunMerge(*at);
          break;
        case Kind::kMove:
          slots_[at->output] = Take(*at, 0);
          if (at->argument >= 0) flags_[at->argument] = at->flag_value;
          break;
        case Kind::kIterate:
          if (stoppable != nullptr) stoppable->CheckStop();
          RunIterate(*at);
          break;
        case Kind::kRepeat:
          if (std::ranges::any_of(at->operands.In(operands_),
                                  [](const auto& carry) { return carry.tensor->has_value(); })) {
            at = first + at->argument;
            continue;
          }
          break;
        case Kind::kRequire:
          if (!operands_[at->operands.begin].tensor->has_value()) {
            Fail(ErrorCode::kInvalidModel, "its loop ended without giving it a value");
          }
          break;
        case Kind::kSegment:
          if constexpr (!kTimed) {
            const auto interpret = [&](int32_t begin, int32_t stop) { Execute<false>(begin, stop, results, nullptr); };
            next = first + replayer_->Run(at->argument, results, interpret);
          }
          break;
      }
      for (const Slot slot : at->releases.In(program_.releases)) slots_[slot].Reset();
      at = next;
    }
  } catch (...) {
    if (at->kind == Kind::kSegment) throw;
    RethrowWithContext(StepLabel(plan_->graph[at->node]));
  }
}

inline void Executor::RunKernel(const Instruction& instruction) {
  Step& step = steps_[instruction.argument];
  Tensor* outputs = slots_.data() + instruction.output;
  KernelContext context(instruction.operands.In(operands_), outputs, step.output_types, setting_.arena, setting_.state,
                        step.stream);
  step.kernel.Run(context);
  if (step.has_strings) SettleStrings(instruction);
  for (size_t i = 0; i < step.output_types.size(); ++i) {
    if (outputs[i].dtype() == step.output_types[i]) continue;
    if (!outputs[i].has_value()) Fail(ErrorCode::kInternal, "its kernel did not set output {}", i);
    Fail("output {} must be {}, but is {}", i, step.output_types[i], outputs[i].dtype());
  }
}

// An output may lie in an input's memory, and is charged only once nothing else holds that.
void Executor::SettleStrings(const Instruction& instruction) {
  for (const KernelContext::Input& input : instruction.operands.In(operands_)) {
    if (input.last_use) input.tensor->Reset();
  }
  SettleText({slots_.data() + instruction.output, steps_[instruction.argument].output_types.size()});
}

// A predicate selects output 0 or 1. An index out of range selects the last output.
void Executor::RunSwitch(const Instruction& instruction) {
  const Tensor& selector = *operands_[instruction.operands.begin + 1].tensor;
  if (selector.rank() != 0) Fail("the predicate must be a scalar, but has shape {}", selector.shape());
  int32_t branch = 0;
  if (selector.dtype() == DType::kBool) {
    branch = *selector.data<bool>() ? 1 : 0;
  } else {
    const size_t last = plan_->graph[instruction.node].types.size() - 1;
    branch = static_cast<int32_t>(std::min<size_t>(static_cast<uint32_t>(*selector.data<int32_t>()), last));
  }
  flags_[instruction.argument] = branch;
  slots_[instruction.output + branch] = Take(instruction, 0);
}

void Executor::RunMerge(const Instruction& instruction) {
  const std::span<const Range> guards = instruction.conditions.In(program_.merge_guards);
  const auto live = std::ranges::find_if(guards, [this](Range conditions) { return Holds(conditions); });
  if (instruction.argument >= 0) flags_[instruction.argument] = live != guards.end() ? 1 : 0;
  if (live == guards.end()) return;
  const auto index = static_cast<int32_t>(live - guards.begin());
  slots_[instruction.output] = Take(instruction, index);
  SetValueIndex(instruction, index);
}

void Executor::RunIterate(const Instruction& instruction) {
  Tensor& carry = *operands_[instruction.operands.begin].tensor;
  if (!carry.has_value()) Fail(ErrorCode::kInvalidModel, "the loop goes on without a value for this variable");
  slots_[instruction.output] = std::move(carry);
  SetValueIndex(instruction, flags_[instruction.argument]);
}

// The second output of a Merge, which hardly any graph reads.
void Executor::SetValueIndex(const Instruction& instruction, int32_t index) {
  if (!instruction.has_value_index) return;
  Tensor& output = slots_[instruction.output + 1] = AllocateTensor(DType::kInt32, {}, setting_.arena);
  *output.data<int32_t>() = index;
}

void Executor::Fetch(const Names& names, std::vector<Tensor>& results) {
  results.resize(program_.fetches.size());
  // A value that is still to be delivered may be a feed, in the very buffer that the caller lends for a result.
  for (size_t i = 0; i < results.size(); ++i) {
    for (size_t later = i; IsBorrowed(results[i]) && later < results.size(); ++later) {
      Tensor& value = slots_[program_.fetches[later].slot];
      const bool in_place = later == i && value.raw_data() == results[i].raw_data();
      if (!in_place && Overlap(value, results[i])) value = value.Clone();
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    try {
      if (!Holds(program_.fetches[i].conditions)) Fail("it lies in a branch that was not taken, so it has no value");
      Deliver(slots_[program_.fetches[i].slot], results[i]);
    } catch (...) {
      RethrowWithContext(fmt::format("output '{}'", names.fetches[i]));
    }
  }
}

inline bool Executor::Holds(Range conditions) const {
  return std::ranges::all_of(conditions.In(program_.conditions),
                             [this](Condition condition) { return flags_[condition.flag] == condition.value; });
}

inline Tensor Executor::Take(const Instruction& instruction, uint32_t operand) {
  const KernelContext::Input& input = operands_[instruction.operands.begin + operand];
  return input.last_use ? std::move(*input.tensor) : *input.tensor;
}

std::vector<StepInfo> Executor::Explain() const {
  std::vector<StepInfo> infos(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Node& node = plan_->graph[program_.steps[i].node];
    infos[i].op = node.op.name();
    infos[i].nodes = node.absorbed;
    infos[i].nodes.insert(infos[i].nodes.begin(), node.name);
    infos[i].loop_depth = program_.steps[i].loop_depth;
    steps_[i].kernel.Describe(infos[i]);
  }
  if (replayer_) replayer_->Describe(infos);
  return infos;
}

}  // namespace tfmini

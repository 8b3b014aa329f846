#include "tfmini/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "compiler/lower/support.h"
#include "core/arena.h"
#include "core/boundary.h"
#include "core/fork.h"
#include "core/machine.h"
#include "core/pool.h"
#include "core/threads.h"
#include "core/work.h"
#include "registry/dispatch/body_kernel.h"
#include "runtime/devices/module.h"
#include "runtime/execute/executor.h"
#include "runtime/execute/links.h"
#include "runtime/model/function_runner.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

constexpr size_t kCachedExecutors = 16;

struct DeviceChoice {
  Target target;
  int ordinal = 0;
};

DeviceChoice ParseDevice(const std::string& device) {
  if (device == "auto") return {Target::kAuto};
  if (device == "cpu") return {Target::kCpu};
  if (device == "gpu") return {Target::kGpu};
  const bool numbered = device.starts_with("gpu:") && device.size() > 4 && device.size() < 10 &&
                        device.find_first_not_of("0123456789", 4) == std::string::npos;
  if (!numbered) Fail("the device must be auto, cpu, gpu or gpu:N, not '{}'", device);
  return {Target::kGpu, std::stoi(device.substr(4))};
}

int CheckedThreads(int threads) {
  if (threads < 0 || threads > kMaxThreads) Fail("threads must lie in [0, {}], not {}", kMaxThreads, threads);
  return threads == 0 ? AvailableProcessors() : threads;
}

size_t BytesOf(const std::vector<Tensor>& tensors) {
  return std::transform_reduce(tensors.begin(), tensors.end(), size_t{0}, std::plus(), std::mem_fn(&Tensor::byte_size));
}

// Which of a request's plans is wanted.
struct Variant {
  auto operator<=>(const Variant&) const = default;

  bool keeps_loops = false;
  std::optional<bool> auto_uses_gpu;
};

}  // namespace

class __attribute__((visibility("hidden"))) Session::Impl {
 public:
  Impl(std::shared_ptr<const Model::Impl> model, const SessionOptions& options)
      : model_(std::move(model)),
        options_(options),
        device_(ParseDevice(options.device)),
        threads_(CheckedThreads(options.threads)),
        stop_rule_(StopRule::Of(options.timeout_seconds, options.cancellation)),
        optimizations_(OptimizationSet::Without(options.disable)),
        state_(&model_->initial_state()),
        functions_(model_->environment(), optimizations_, state_),
        executors_(kCachedExecutors) {
    if (options.results_on_device && device_.target != Target::kGpu) {
      Fail("results_on_device needs the device gpu or gpu:N, not '{}'", options.device);
    }
    if (device_.target == Target::kGpu || options.stream != nullptr) OpenStream();
    for (const Message& message : model_->load_messages()) {
      message.kind == Message::Kind::kWarning ? state_.Warn(message.text) : state_.Print(message.text);
    }
  }

  const Model::Impl& model() const { return *model_; }
  int threads() const { return threads_; }
  SessionState& state() { return state_; }
  void SetTimeout(double seconds) { stop_rule_ = StopRule::Of(seconds, options_.cancellation); }
  Work BeginWork() const { return Work(model_->budget(), &stop_rule_); }

  bool IsTorn() const { return fork_watch_.IsTorn(); }
  ForkWatch::Use BeginUse() {
    if (IsTorn()) {
      Fail("another thread was running this session when the process was forked; make a new session from the model");
    }
    return ForkWatch::Use(fork_watch_);
  }

  // A run that had no end may have taken all of the model's memory, which this and other sessions need back.
  void RecoverFrom(const Error& error) {
    const ScopedNoFork whole;
    if (error.code() == ErrorCode::kResourceExhausted || error.code() == ErrorCode::kCancelled) arena_.Clear();
  }

  // Grows whenever the executors that are in use may be outdated: when a further variable may be written, and when the
  // GPU proves too small or is lost.
  size_t generation() const { return written_.size() + shortages_ + (WasGpuLostInFork() ? 1 : 0); }

  bool is_auto() const { return device_.target == Target::kAuto; }

  // For an error that a plan for the GPU has met.
  bool CallsForTheCpu(const Error& error) const {
    return is_auto() && error.code() == ErrorCode::kResourceExhausted && LoadGpuBackend().Open(0).TakeShortage();
  }

  bool MayFitTheGpu(const Request& request, size_t fed_bytes) const {
    const auto found = too_large_.find(request);
    return found == too_large_.end() || fed_bytes < found->second;
  }

  // Leaves feeds of this size or more to the CPU from now on, and drops the request's executors for the GPU.
  void NoteShortage(const Request& request, bool keeps_loops, size_t fed_bytes) {
    too_large_[request] = fed_bytes;
    ++shortages_;
    const auto none = [] { return std::shared_ptr<Executor>(); };
    executors_.Get({request, {keeps_loops}}, none).reset();
    executors_.Get({request, {keeps_loops, true}}, none).reset();
  }

  void TrimGpuMemory() { stream_->Trim(); }

  std::shared_ptr<Executor> ExecutorFor(const Request& request, Variant variant) {
    const ForkWatch::Use use = BeginUse();
    if (is_auto() && !variant.auto_uses_gpu && (WasGpuLostInFork() || too_large_.contains(request))) {
      variant.auto_uses_gpu = false;
    }
    const auto make = [&] {
      try {
        return MakeExecutor(request, variant);
      } catch (const Error& error) {
        const ScopedNoFork whole;
        RethrowWithMissingOps(error, *model_, request, model_->kernels());
      }
    };
    std::shared_ptr<Executor>& executor = executors_.Get({request, variant}, make);
    const auto is_written = [this](const std::string& name) { return written_.contains(name); };
    if (!executor || std::ranges::any_of(executor->plan().variables.frozen, is_written)) executor = make();
    return executor;
  }

  std::string Dump(const Request& request, const std::string& pass) const {
    const ScopedNoFork whole;
    return DumpAfter(model_->environment(), KeyOf(request, {}), pass);
  }

 private:
  void OpenStream() try {
    Device& device = LoadGpuBackend().Open(device_.ordinal);
    stream_ = device.NewStream({options_.stream, options_.precision, options_.deterministic});
  } catch (...) {
    RethrowWithContext(fmt::format("GPU {} is not usable", device_.ordinal));
  }

  PlanKey KeyOf(const Request& request, Variant variant) const {
    PlanKey key = {
        request, optimizations_, written_, device_.target, options_.results_on_device, variant.auto_uses_gpu};
    key.half = HalfOf(options_.precision);
    key.optimizations.recurrent &= !variant.keeps_loops;
    return key;
  }

  std::shared_ptr<Executor> MakeExecutor(const Request& request, Variant variant) {
    const ScopedNoFork whole;
    const ScopedThreads threads(threads_);
    const std::shared_ptr<const Plan> plan = model_->PlanFor(KeyOf(request, variant));
    try {
      return MakeExecutor(plan);
    } catch (const Error& error) {
      if (!plan->uses_device || plan->work.needs_gpu() || !CallsForTheCpu(error)) throw;
    }
    return MakeExecutor(request, {variant.keeps_loops, false});
  }

  std::shared_ptr<Executor> MakeExecutor(const std::shared_ptr<const Plan>& plan) {
    if (plan->uses_device && !stream_) OpenStream();
    for (const std::string& warning : plan->warnings) state_.Warn(warning);
    written_.insert(plan->variables.written.begin(), plan->variables.written.end());
    const bool needs_stream = plan->uses_device || (options_.stream != nullptr && !WasGpuLostInFork());
    const bool waits = options_.stream == nullptr || !options_.results_on_device;
    return std::make_shared<Executor>(plan, Executor::Setting{&model_->kernels(),
                                                              {optimizations_.tuned, optimizations_.mkl},
                                                              &model_->store(),
                                                              optimizations_.arena ? &arena_ : nullptr,
                                                              &state_,
                                                              needs_stream ? stream_.get() : nullptr,
                                                              waits ? nullptr : &queued_});
  }

  std::shared_ptr<const Model::Impl> model_;
  SessionOptions options_;
  DeviceChoice device_;
  int threads_;
  StopRule stop_rule_;
  OptimizationSet optimizations_;
  ForkWatch fork_watch_;
  Arena arena_;
  QueuedRuns queued_;
  std::unique_ptr<Stream> stream_;
  SessionState state_;
  FunctionRunner functions_;
  std::set<std::string> written_;
  std::map<Request, size_t> too_large_;  // The fewest fed bytes for which the GPU had too little memory.
  size_t shortages_ = 0;
  LruCache<std::pair<Request, Variant>, std::shared_ptr<Executor>> executors_;
};

class __attribute__((visibility("hidden"))) Call::Impl {
 public:
  Impl(std::shared_ptr<Session::Impl> session, std::vector<std::string> feeds, std::vector<std::string> fetches,
       const std::vector<std::string>& targets, bool any_shapes)
      : session_(std::move(session)),
        request_(session_->model().FindAll(feeds, fetches, targets)),
        names_{std::move(feeds), std::move(fetches)} {
    request_.any_shapes = any_shapes;
    Refresh();
  }

  void Run(const std::vector<Tensor>& feeds, std::vector<Tensor>& results, std::vector<StepEvent>* events) try {
    const ForkWatch::Use use = session_->BeginUse();
    const Work work = session_->BeginWork();
    const bool tries_fused_loops = misfits_ && !std::ranges::equal(*misfits_, feeds, {}, {}, &Tensor::shape);
    if (tries_fused_loops) misfits_.reset();
    if (tries_fused_loops || generation_ != session_->generation()) Refresh();
    const ScopedThreads threads(session_->threads());
    last_ = &ExecutorFor(feeds);
    while (!TryToRun(feeds, results, events)) {
      if (events != nullptr) events->clear();
    }
  } catch (const Error& error) {
    session_->RecoverFrom(error);
    throw;
  } catch (...) {
    RethrowAsError("running");
  }

  std::vector<StepInfo> Explain() const {
    std::vector<StepInfo> steps = last_->Explain();
    LinkSteps(last_->plan(), names_.feeds, names_.fetches, steps);
    return steps;
  }

  bool ChangesState() const { return last_->plan().changes_state; }

 private:
  void Refresh() {
    generation_ = SIZE_MAX;  // If this fails, the next run tries again.
    executor_ = session_->ExecutorFor(request_, {misfits_.has_value()});
    last_ = executor_.get();
    on_other_device_.reset();
    generation_ = session_->generation();
  }

  // Under `auto`, the feeds may favour the device that the plan did not expect.
  Executor& ExecutorFor(const std::vector<Tensor>& feeds) {
    const Plan& plan = executor_->plan();
    if (!plan.work.depends_on_feeds()) return *executor_;
    const bool uses_gpu = plan.work.FavoursGpu(feeds, session_->threads()) && HasUsableGpu() &&
                          session_->MayFitTheGpu(request_, BytesOf(feeds));
    if (uses_gpu == plan.uses_device) return *executor_;
    if (!on_other_device_) on_other_device_ = session_->ExecutorFor(request_, {misfits_.has_value(), uses_gpu});
    return *on_other_device_;
  }

  // If a fused loop declines its inputs, or the GPU has too little memory under `auto`, it undoes the run, makes
  // `last_` the executor to take over and returns false.
  bool TryToRun(const std::vector<Tensor>& feeds, std::vector<Tensor>& results, std::vector<StepEvent>* events) {
    const Plan& plan = last_->plan();
    const bool may_leave_gpu = session_->is_auto() && plan.uses_device && !plan.work.needs_gpu();
    if (!may_leave_gpu && !plan.has_fused_loops) {
      last_->Run(names_, feeds, results, events);
      return true;
    }
    SessionState::Journal journal(session_->state());
    try {
      last_->Run(names_, feeds, results, events);
      return true;
    } catch (const LoopNeeded&) {
      journal.Undo();  // A plug-in ends the journal, but the compiler fuses no loop where that matters.
      std::vector<Shape>& shapes = misfits_.emplace(feeds.size());
      std::ranges::transform(feeds, shapes.begin(), &Tensor::shape);
      Refresh();
      last_ = &ExecutorFor(feeds);
      return false;
    } catch (const Error& error) {
      if (!may_leave_gpu || !session_->CallsForTheCpu(error)) throw;
      session_->NoteShortage(request_, misfits_.has_value(), BytesOf(feeds));
      Refresh();
      session_->TrimGpuMemory();
      if (!journal.Undo()) RethrowWithContext("a plug-in's step cannot be repeated, so only later runs take the CPU");
      return false;
    }
  }

  std::shared_ptr<Session::Impl> session_;
  Request request_;
  Executor::Names names_;
  std::optional<std::vector<Shape>> misfits_;  // Those of the last feeds, if they need the plan that keeps its loops.
  std::shared_ptr<Executor> executor_;
  std::shared_ptr<Executor> on_other_device_;
  Executor* last_ = nullptr;
  size_t generation_ = 0;
};

std::vector<Tensor> Call::Run(const std::vector<Tensor>& feeds) {
  std::vector<Tensor> results;
  Run(feeds, results);
  return results;
}

void Call::Run(const std::vector<Tensor>& feeds, std::vector<Tensor>& results) { impl_->Run(feeds, results, nullptr); }

std::vector<StepEvent> Call::Profile(const std::vector<Tensor>& feeds) {
  std::vector<Tensor> results;
  std::vector<StepEvent> events;
  impl_->Run(feeds, results, &events);
  return events;
}

std::vector<StepInfo> Call::Explain() const try { return impl_->Explain(); } catch (...) {
  RethrowAsError("explaining the plan");
}

bool Call::ChangesState() const { return impl_->ChangesState(); }

Session::Session(const Model& model, const SessionOptions& options) try {
  impl_.reset(new Impl(model.impl_, options), [](Impl* impl) {
    if (!impl->IsTorn()) delete impl;
  });
} catch (...) {
  RethrowAsError("making the session");
}

std::vector<Tensor> Session::Run(const NamedTensors& feeds, const std::vector<std::string>& fetches,
                                 const std::vector<std::string>& targets) try {
  const Work work = impl_->BeginWork();
  std::vector<std::string> names;
  std::vector<Tensor> values;
  for (const auto& [name, value] : feeds) {
    names.push_back(name);
    values.push_back(value);
  }
  return Prepare(names, fetches, targets).Run(values);
} catch (...) {
  RethrowAsError("running");
}

NamedTensors Session::RunSignature(const std::string& key, const NamedTensors& inputs) try {
  const Signature& signature = impl_->model().FindSignature(key);
  const auto tensor_of = [](const TensorInfo& info) {
    const TensorName name = ParseTensorName(info.tensor);
    return fmt::format("{}:{}", name.node, name.port);  // No key of the loaded signature is meant.
  };
  NamedTensors feeds;
  std::vector<std::string_view> keys(signature.inputs.size());
  std::ranges::transform(signature.inputs, keys.begin(),
                         [](const TensorInfo& input) { return std::string_view(input.name); });
  for (const auto& [name, value] : inputs) {
    const auto input = std::ranges::find(signature.inputs, name, &TensorInfo::name);
    if (input == signature.inputs.end()) {
      Fail(ErrorCode::kNotFound, "the signature '{}' has no input '{}'; it takes [{}]", key, name,
           fmt::join(keys, ", "));
    }
    feeds.emplace_back(tensor_of(*input), value);
  }
  std::vector<std::string> fetches(signature.outputs.size());
  std::ranges::transform(signature.outputs, fetches.begin(), tensor_of);
  NamedTensors outputs;
  for (Tensor& result : Run(feeds, fetches))
    outputs.emplace_back(signature.outputs[outputs.size()].name, std::move(result));
  return outputs;
} catch (...) {
  RethrowAsError("running");
}

Call Session::Prepare(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                      const std::vector<std::string>& targets) try {
  const Work work = impl_->BeginWork();
  return Call(std::make_shared<Call::Impl>(impl_, feeds, fetches, targets, false));
} catch (...) {
  RethrowAsError("planning");
}

Call Session::PrepareForAnyShapes(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                                  const std::vector<std::string>& targets) try {
  const Work work = impl_->BeginWork();
  return Call(std::make_shared<Call::Impl>(impl_, feeds, fetches, targets, true));
} catch (...) {
  RethrowAsError("planning");
}

std::string Session::Dump(const std::string& pass, const std::vector<std::string>& feeds,
                          const std::vector<std::string>& fetches, const std::vector<std::string>& targets) const try {
  const Work work = impl_->BeginWork();
  return impl_->Dump(impl_->model().FindAll(feeds, fetches, targets), pass);
} catch (...) {
  RethrowAsError("planning");
}

Model Session::Snapshot() const try {
  const ForkWatch::Use use = impl_->BeginUse();
  const Work work = impl_->BeginWork();
  const ScopedNoFork whole;
  return Model(std::make_shared<const Model::Impl>(impl_->model(), GraphDef(), impl_->state()));
} catch (...) {
  RethrowAsError("taking a snapshot");
}

void Session::SetTimeout(double seconds) { impl_->SetTimeout(seconds); }

void Session::AllowRead(const std::vector<std::filesystem::path>& paths) try {
  impl_->state().ForbidReading();
  for (const std::filesystem::path& path : paths) impl_->state().AllowReading(path.string());
} catch (...) {
  RethrowAsError("allowing files");
}

std::vector<Message> Session::TakeMessages() {
  return impl_->IsTorn() ? std::vector<Message>() : impl_->state().TakeMessages();
}

}  // namespace tfmini

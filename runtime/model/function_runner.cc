#include "runtime/model/function_runner.h"

#include <algorithm>

#include "core/fork.h"
#include "core/session_state.h"
#include "core/work.h"

namespace tfmini {

FunctionRunner::FunctionRunner(const Environment& environment, const OptimizationSet& optimizations,
                               SessionState& state)
    : environment_(environment), key_{.optimizations = optimizations}, state_(state) {
  // Neither would notice what the calling plan does: write a variable, or start again.
  key_.optimizations.variables = key_.optimizations.recurrent = false;
  state.call_function = [this](const FunctionAttr& function, const std::vector<Tensor>& arguments) {
    return Call(function, arguments);
  };
}

FunctionRunner::Callee FunctionRunner::Prepare(const FunctionAttr& function, const std::vector<DType>& types) const {
  const ScopedNoFork whole;
  Notes notes(environment_.source.strict());
  const auto plan = std::make_shared<const Plan>(
      MakePlan(environment_, key_, LowerFunction(environment_.source, function, types, notes)));
  if (!plan->variables.written.empty()) {
    Fail(ErrorCode::kUnsupported, "it writes the variable '{}', which is not among its arguments",
         *plan->variables.written.begin());
  }
  const Executor::Setting setting = {.kernels = &environment_.kernels,
                                     .backends = {key_.optimizations.tuned, key_.optimizations.mkl},
                                     .store = &environment_.store,
                                     .arena = nullptr,
                                     .state = &state_,
                                     .is_nested = true};
  Callee callee{std::make_unique<Executor>(plan, setting)};
  for (const NodeId feed : plan->graph.feeds) callee.names.feeds.push_back(plan->graph[feed].name);
  for (const Edge fetch : plan->graph.fetches) callee.names.fetches.push_back(plan->graph[fetch.node].name);
  return callee;
}

std::vector<Tensor> FunctionRunner::Call(const FunctionAttr& function, const std::vector<Tensor>& arguments) {
  constexpr uint64_t kDeepest = 32;  // These calls take the stack.
  std::pair key = {function.name, std::vector<DType>(arguments.size())};
  std::ranges::transform(arguments, key.second.begin(), &Tensor::dtype);
  if (function.attrs) {
    for (const auto& [name, attr] : *function.attrs) key.first += fmt::format(" {}={}", name, attr.ToString());
  }
  auto known = callees_.find(key);
  if (known == callees_.end()) known = callees_.emplace(key, Prepare(function, key.second)).first;
  Callee& callee = known->second;
  if (callee.is_running)
    Fail(ErrorCode::kUnsupported, "function '{}' calls itself, and recursion is not supported", function.name);
  if (depth_ == kDeepest) Fail(ErrorCode::kUnsupported, "the functions of datasets nest more than {} deep", kDeepest);
  const auto set_running = [&](bool is_running) {
    callee.is_running = is_running;
    is_running ? ++depth_ : --depth_;
  };
  std::vector<Tensor> results;
  set_running(true);
  try {
    callee.executor->Run(callee.names, arguments, results);
  } catch (...) {
    set_running(false);
    throw;
  }
  set_running(false);
  return results;
}

}  // namespace tfmini

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/execute/executor.h"

namespace tfmini {

// Serves SessionState::call_function while it lives: it plans each function once, and runs it on the CPU.
class FunctionRunner {
 public:
  FunctionRunner(const Environment& environment, const OptimizationSet& optimizations, SessionState& state);
  FunctionRunner(const FunctionRunner&) = delete;
  FunctionRunner& operator=(const FunctionRunner&) = delete;
  ~FunctionRunner() { state_.call_function = nullptr; }

 private:
  struct Callee {
    std::unique_ptr<Executor> executor;
    Executor::Names names;
    bool is_running = false;
  };

  Callee Prepare(const FunctionAttr& function, const std::vector<DType>& types) const;
  std::vector<Tensor> Call(const FunctionAttr& function, const std::vector<Tensor>& arguments);

  Environment environment_;
  PlanKey key_;
  SessionState& state_;
  std::map<std::pair<std::string, std::vector<DType>>, Callee> callees_;
  uint64_t depth_ = 0;
};

}  // namespace tfmini

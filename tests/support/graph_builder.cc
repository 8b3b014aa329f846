#include "tests/support/graph_builder.h"

#include <algorithm>

#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"

namespace tfmini::test {

const StepInfo& Ran::StepOf(const std::string& node) const {
  for (const StepInfo& step : steps) {
    if (std::ranges::count(step.nodes, node) != 0) return step;
  }
  throw std::out_of_range("no step computes " + node);
}

Ran GraphBuilder::Run(const NamedTensors& feeds, const std::vector<std::string>& fetches,
                      const SessionOptions& options) const {
  return RunModel(Load(), feeds, fetches, options);
}

Ran RunModel(const Model& model, const NamedTensors& feeds, const std::vector<std::string>& fetches,
             const SessionOptions& options) {
  std::vector<std::string> names;
  std::vector<Tensor> values;
  for (const auto& [name, value] : feeds) {
    names.push_back(name);
    values.push_back(value);
  }
  Session session(model, options);
  Call call = session.Prepare(names, fetches);
  return {call.Run(values), call.Explain(), session.TakeMessages()};
}

std::string ErrorOf(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

bool HasMkl() {
  return std::ranges::any_of(BuiltInKernels().Find(OpNamed("MatMul")),
                             [](const KernelTable::Entry& entry) { return entry.traits.backend == Backend::kMkl; });
}

}  // namespace tfmini::test

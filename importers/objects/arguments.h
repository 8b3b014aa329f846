// The tensors among a traced function's Python arguments and results, and their names.
#pragma once

#include <vector>

#include "importers/objects/objects.h"

namespace tfmini {

struct TraceInterface {
  // In the order of the graph function's arguments and results. Only the names, shapes and defaults are set.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  bool trains = false;      // It was traced with training=True.
  bool is_unusual = false;  // It was traced with some other value than an argument's default.
};

TraceInterface InterfaceOf(const Objects::Trace& trace, const pb::FunctionSpec& spec);

}  // namespace tfmini

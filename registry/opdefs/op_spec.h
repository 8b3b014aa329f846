// OpDefs from TensorFlow's spec strings, in which plug-ins and the built-in table declare their ops.
#pragma once

#include <string_view>
#include <vector>

#include "registry/opdefs/op_def.h"

namespace tfmini {

struct OpSpec {
  std::string_view name;
  std::vector<std::string_view> inputs;   // Such as "x: T", "values: N * T" or "ref: Ref(float)".
  std::vector<std::string_view> outputs;  //
  std::vector<std::string_view> attrs;    // Such as "T: {half, float} = DT_FLOAT" or "N: int >= 2".
  bool stateful = false;
};

// Throws Error, quoting the spec string at fault.
OpDef ParseOpDef(const OpSpec& spec);

}  // namespace tfmini

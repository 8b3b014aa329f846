// The merge rule for the OpDefs of one op. docs/compatibility.md states it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/opdefs/op_def.h"
#include "registry/opdefs/op_registry.h"

namespace tfmini {

struct SourcedOpDef {
  OpDef def;
  OpSource source = OpSource::kBuiltIn;
  bool has_kernel = false;  // Kernels were written against it, as against every built-in one.
  bool operator==(const SourcedOpDef&) const = default;
};

struct MergedOp {
  std::vector<OpDef> variants;
  // For each variant, what kernels make of it: see OpMatch::served.
  std::vector<std::optional<OpDef>> served;
  // For each variant, whether only built-in kernels serve it and a newer built-in signature replaced it.
  std::vector<bool> outdated;
  std::vector<std::string> differences;
};

// Equal for OpDefs that differ only in ways that mean nothing, such as the order of attrs or of allowed values.
OpDef Normalized(OpDef def);

// The built-in OpDefs must come first, newest first. The order and the repetition of the others do not matter.
MergedOp MergeOpDefs(std::vector<SourcedOpDef> defs);

}  // namespace tfmini

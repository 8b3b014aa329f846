// A custom op as one CUDA source, whose `#pragma tfmini` lines give its OpDef, shapes and launch size.
// docs/custom-ops.md describes the form.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "registry/opdefs/op_def.h"
#include "runtime/plugins/nvrtc/expression.h"

namespace tfmini {

// Such as [batch, ..., 2 * width].
struct ShapePattern {
  struct Dim {
    std::optional<Expression> value;  // Without one, the dimension defines a name.
    size_t defines = 0;
  };
  std::vector<Dim> dims;
  std::optional<size_t> ellipsis;  // The number of dimensions before it.
  std::string text;
};

struct SourceOp {
  std::string path;
  std::string code;  // With blank lines in place of the pragmas.
  OpDef def;
  std::vector<std::string> options;
  // The integers that the kernel and expressions see: the int attrs; then for each input and output, the dimensions
  // that it names and its NAME_size.
  std::vector<std::string> names;
  std::vector<std::optional<ShapePattern>> patterns;  // For each input, then each output.
  std::vector<size_t> size_names;                     // Likewise, the position of NAME_size.
  std::optional<Expression> threads;
  int block = 256;
};

// Throws Error with the path and the line.
SourceOp ParseSourceOp(const std::string& path, std::string_view text);

struct SourceLaunch {
  std::vector<int64_t> values;  // Of SourceOp::names.
  std::vector<Shape> outputs;
  int64_t threads = 0;
};

// Throws Error if the inputs do not fit their patterns.
void PlanLaunch(const SourceOp& op, const AttrMap& attrs, std::span<const Shape> inputs, SourceLaunch& launch);

}  // namespace tfmini

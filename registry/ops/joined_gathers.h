// The op that the embeddings of several features become, with the Pack or the concat that joins them. It has a body.
// Each item of the result's first axis is an item of each part, end to end.
#pragma once

#include <string>
#include <vector>

#include "ir/op.h"
#include "tfmini/tensor.h"

namespace tfmini {

struct JoinedGathers final : Params {
  // Two inputs, a constant float32 matrix and the indices of its rows; or one, which holds the values.
  struct Part {
    bool is_gathered;
    int64_t floats;  // Of an item.
  };

  std::string ToString() const override { return "parts=" + std::to_string(parts.size()); }

  std::vector<Part> parts;
  Shape item;  // Of the result.
};

}  // namespace tfmini

#pragma once

#include "core/tensors.h"

namespace tfmini {

// What is added to, or cut from, the two ends of each axis.
struct Margins {
  // Reads a [count, 2] matrix. Throws Error for another shape or a negative amount.
  Margins(const Tensor& matrix, int count, std::string_view what);

  int64_t Sum(int axis) const { return CheckedAdd(before[axis], after[axis]); }

  Shape before;
  Shape after;
};

}  // namespace tfmini

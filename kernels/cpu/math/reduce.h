// Reduces a tensor along any set of axes.
#pragma once

#include "core/tensors.h"
#include "kernels/cpu/math/rows.h"

namespace tfmini {

enum class Reduction : uint8_t { kSum, kProduct, kMin, kMax };

// Sums and products take kWideNumberTypes; minima and maxima take kRealTypes and bool.
// Long axes are reduced in stages, so sums stay accurate, and are the same on any number of threads.
class Reducer {
 public:
  Reducer(Reduction reduction, DType dtype);

  // `reduced` has a 1 for each axis of x to reduce, and a 0 for the others. The result takes `shape`, which must have
  // as many elements as the other axes. It may share the memory of x.
  Tensor Reduce(Tensor x, const Shape& reduced, const Shape& shape, Arena* arena) const;

 private:
  // x is [outer, length, inner].
  Tensor ReduceMiddle(Tensor x, int64_t outer, int64_t length, int64_t inner, Arena* arena) const;

  ReductionRows rows_;
  Tensor identity_;
};

}  // namespace tfmini

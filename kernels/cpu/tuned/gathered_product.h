// A packed product whose left factor is read in pieces, as a convolution reads its windows.
#pragma once

#include "core/function_ref.h"
#include "kernels/cpu/tuned/packed_product.h"

namespace tfmini::tuned {

// Each row has `parts`, which lie anywhere. Each part is `segments` runs of `depth` values.
struct GatheredRows {
  int64_t depth;
  int64_t segments = 1;
  int64_t segment_stride = 0;
  int64_t parts = 1;
};

// Writes where one part of each of `count` rows starts, from row `first` on.
using RowLocator = FunctionRef<void(int64_t first, int64_t count, int64_t part, const float** starts)>;

// As MultiplyInParallel.
void MultiplyGathered(int64_t m, const GatheredRows& a, RowLocator locate, PackedMatrix b, float* c, int64_t c_stride,
                      const Finish& finish);

}  // namespace tfmini::tuned

// Packed products whose left factor is no plain matrix.
#pragma once

#include "core/function_ref.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "kernels/cpu/tuned/pieces.h"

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

// As MultiplyInParallel, with rows that are read in pieces, as a convolution reads its windows.
void MultiplyGathered(int64_t m, const GatheredRows& a, RowLocator locate, PackedMatrix b, float* c, int64_t c_stride,
                      const Finish& finish);

// Writes a block of a left factor.
using RowMaker = FunctionRef<void(Span rows, Span columns, float* to, int64_t stride)>;

// As MultiplyInParallel, with a left factor that exists only a block at a time.
void MultiplyMade(int64_t m, RowMaker make, PackedMatrix b, float* c, int64_t c_stride, const Finish& finish);

// Float32 products of one shape, whose matrices lie these many floats apart. The right factors follow each other.
struct ProductSeries {
  int64_t count = 1;
  int64_t a_step = 0;
  int64_t c_step = 0;
};

// On the calling thread. `locate` gives the rows of the first product.
void MultiplySeries(const ProductSeries& series, int64_t m, const GatheredRows& a, RowLocator locate, PackedMatrix b,
                    float* c, int64_t c_stride);

}  // namespace tfmini::tuned

// One thread's part of a packed product.
#pragma once

#include "kernels/cpu/tuned/gathered_product.h"

namespace tfmini::tuned {

// The left factor is at `a`, or is given by `locate`, or by `make`.
struct Product {
  GatheredRows layout;
  const float* a = nullptr;
  int64_t a_stride = 0;
  const RowLocator* locate = nullptr;
  const RowMaker* make = nullptr;
  PackedMatrix b;
  float* c;
  int64_t c_stride;
  Finish finish;
};

// c = finish(a * b), where a holds pairs of bfloat16 already, and all its distances count such words. Its rows have one
// part. The caller holds ScopedTileRegisters for their depth.
void MultiplyRounded(int64_t m, const float* a, int64_t a_stride, const GatheredRows& layout, PackedMatrix b, float* c,
                     const Finish& finish);

// Cuts the rows into blocks that fit the caches.
void MultiplyRows(const Product& product, Span rows, const ProductSeries& series = {});

}  // namespace tfmini::tuned

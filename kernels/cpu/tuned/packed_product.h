// Float32 products whose right factor has been packed for this processor's SIMD.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/math/gemm.h"
#include "registry/ops/activation.h"

namespace tfmini::tuned {

// The floats in a vector, and the columns in a panel, which is a whole number of vectors.
int64_t VectorWidth();
int64_t PanelWidth();

// A [k,n] matrix as panels of columns, one after another, each row-major. The last is padded to whole vectors with
// zeros. It does not own its memory.
struct PackedMatrix {
  // `first` must be a multiple of PanelWidth(), and so must `count` unless it reaches the last column.
  PackedMatrix Columns(int64_t first, int64_t count) const { return {data + first * k, k, std::min(count, n - first)}; }

  const float* data = nullptr;
  int64_t k = 0;
  int64_t n = 0;
};

// In floats.
int64_t PackedSize(int64_t k, int64_t n);

// Packs b, times `column_scale` if given, into `to`, which has PackedSize floats and should be aligned to 64 bytes.
// b's elements need not be aligned. Uses several threads where that pays, unless it is called inside ParallelFor.
PackedMatrix Pack(int64_t k, int64_t n, MatrixRef<float> b, float* to, const float* column_scale = nullptr);

// What becomes of a product before it is stored: activation(product + bias + addend).
struct Finish {
  // The same for the part whose top left corner is this element.
  Finish From(int64_t row, int64_t column) const {
    return {bias != nullptr ? bias + column : nullptr,
            addend != nullptr ? addend + row * addend_stride + column : nullptr, addend_stride, activation, alpha};
  }

  const float* bias = nullptr;    // One for each column.
  const float* addend = nullptr;  // A matrix, which may be the very one that takes the result.
  int64_t addend_stride = 0;
  Activation activation = Activation::kNone;
  float alpha = 0;  // Of kLeakyRelu.
};

// c[m,n] = finish(a[m,k] * b), on the calling thread. Strides count floats. No alignment is needed.
void Multiply(int64_t m, const float* a, int64_t a_stride, PackedMatrix b, float* c, int64_t c_stride,
              const Finish& finish = {});

// The same, on several threads where that pays.
void MultiplyInParallel(int64_t m, const float* a, int64_t a_stride, PackedMatrix b, float* c, int64_t c_stride,
                        const Finish& finish = {});

}  // namespace tfmini::tuned

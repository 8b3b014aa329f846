// Products of float32 matrices whose right factor has been packed for this processor's SIMD.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "kernels/cpu/math/gemm.h"
#include "registry/ops/activation.h"
#include "tfmini/tensor.h"

namespace tfmini::tuned {

// The floats in a vector, and the columns in a panel, which is a whole number of vectors.
int64_t VectorWidth();
int64_t PanelWidth();

// bfloat16 if that is allowed and this processor multiplies it, and else float32.
DType FactorType(bool takes_bfloat16);
// What --explain says of that, after a comma if `method` is not empty.
std::string WithFactors(std::string method, bool takes_bfloat16, DType used);

// The rows of 32-bit words that hold `k` rows of factors. A word holds the bfloat16 values of two rows.
int64_t PackedHeight(int64_t k, DType type);

// A [k,n] matrix as panels of columns, one after another, each row-major. The last is padded to whole vectors with
// zeros. It does not own its memory.
struct PackedMatrix {
  static constexpr int64_t kRowUnit = 32;

  // `first` must be a multiple of PanelWidth(), and so must `count` unless it reaches the last column.
  PackedMatrix Columns(int64_t first, int64_t count) const {
    return {data + first * height, k, std::min(count, n - first), type, height, top};
  }
  // `first` must be a multiple of kRowUnit, and so must `count` unless it reaches the last row.
  PackedMatrix Rows(int64_t first, int64_t count) const {
    return {data, count, n, type, height, top + PackedHeight(first, type)};
  }

  const float* data = nullptr;
  int64_t k = 0;
  int64_t n = 0;
  DType type = DType::kFloat32;  // Where it is bfloat16, a product rounds its left factor too.
  int64_t height = k;            // Of a whole panel, and the first row that counts, in rows of words.
  int64_t top = 0;
};

// In floats.
int64_t PackedSize(int64_t k, int64_t n, DType type = DType::kFloat32);

// Packs b, times `column_scale` if given, into `to`, which has PackedSize floats and should be aligned to 64 bytes.
// b's elements need not be aligned. Uses several threads where that pays, unless it is called inside ParallelFor.
PackedMatrix Pack(int64_t k, int64_t n, MatrixRef<float> b, float* to, const float* column_scale = nullptr,
                  DType type = DType::kFloat32);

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

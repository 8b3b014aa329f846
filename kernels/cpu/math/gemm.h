#pragma once

#include <cstdint>

namespace tfmini {

// A row-major matrix, or the transpose of one, whose stored rows lie `stride` elements apart.
template <class T>
struct MatrixRef {
  // The distances to the next element down and across, after any transposition.
  int64_t row_step() const { return transposed ? 1 : stride; }
  int64_t column_step() const { return transposed ? stride : 1; }
  const T& operator()(int64_t row, int64_t column) const { return data[row * row_step() + column * column_step()]; }
  // The part whose top left corner is this element.
  MatrixRef From(int64_t row, int64_t column) const { return {&(*this)(row, column), stride, transposed}; }

  const T* data;
  int64_t stride;
  bool transposed = false;
};

// c[m,n] = a[m,k] * b[k,n], or += with `accumulate`. Uses several threads where that pays, unless it is called inside
// ParallelFor. Defined for float, double, their complex types, int32_t and int64_t; integers wrap.
template <class T>
void Gemm(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride,
          bool accumulate = false);

// c -= a * b, for float, double and the complex type of that.
template <class T>
void SubtractProduct(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride);

}  // namespace tfmini

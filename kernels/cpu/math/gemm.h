#pragma once

#include <cstdint>

namespace tfmini {

// A row-major matrix, or the transpose of one, whose stored rows lie `stride` elements apart.
template <class T>
struct MatrixRef {
  const T* data;
  int64_t stride;
  bool transposed = false;
};

// c[m,n] = a[m,k] * b[k,n], or += with `accumulate`. Uses several threads where that pays, unless it is called inside
// ParallelFor. Defined for float, double, their complex types, int32_t and int64_t; integers wrap.
template <class T>
void Gemm(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride,
          bool accumulate = false);

}  // namespace tfmini

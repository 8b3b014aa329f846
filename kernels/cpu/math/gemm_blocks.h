#pragma once

#include <tuple>

#include "kernels/cpu/math/gemm.h"

namespace tfmini {

// c[m,n] += factor * a[m,k] * b[k,n], on the calling thread.
template <class T>
using BlockProduct = void (*)(int64_t m, int64_t n, int64_t k, T factor, MatrixRef<T> a, MatrixRef<T> b, T* c,
                              int64_t c_stride);

using BlockProducts = std::tuple<BlockProduct<double>, BlockProduct<uint32_t>, BlockProduct<uint64_t>>;

const BlockProducts& BlockProductsOfProcessor();

}  // namespace tfmini

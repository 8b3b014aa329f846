#pragma once

#include "kernels/cpu/math/gemm.h"

namespace tfmini {

// Gemm on the calling thread, for sizes of at least 1.
void GemmBlock(int64_t m, int64_t n, int64_t k, MatrixRef<float> a, MatrixRef<float> b, float* c, int64_t c_stride,
               bool accumulate);

}  // namespace tfmini

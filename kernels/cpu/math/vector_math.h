// Functions on float32 arrays, on the widest SIMD that the processor has. They use the calling thread only.
// An output may be the very array of an input, but must not overlap one otherwise. No alignment is needed.
#pragma once

#include <cstdint>

namespace tfmini {

// y[i] = f(x[i]), within a few ulp over the whole range. NaNs, infinities and denormals are treated as <cmath> does.
void VectorExp(const float* x, float* y, int64_t n);
void VectorTanh(const float* x, float* y, int64_t n);
void VectorSigmoid(const float* x, float* y, int64_t n);

// y[i] = a[i] * b[i].
void VectorMul(const float* a, const float* b, float* y, int64_t n);

// y[i] = x[i] + addend, and x[i] * factor.
void VectorAddScalar(const float* x, float addend, float* y, int64_t n);
void VectorMulScalar(const float* x, float factor, float* y, int64_t n);

// The rounding error grows with the logarithm of n.
float VectorSum(const float* x, int64_t n);

// NaN if any element is; minus infinity if there is none.
float VectorMax(const float* x, int64_t n);

// Sets y[i] = exp(x[i] - shift) and returns their sum.
float VectorExpSum(const float* x, float shift, float* y, int64_t n);

}  // namespace tfmini

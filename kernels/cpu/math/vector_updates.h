// The loops of the matrix decompositions, on the widest SIMD that the processor has. No two vectors may overlap.
#pragma once

#include <cstdint>

namespace tfmini {

double Dot(const double* x, const double* y, int64_t n);
// y += factor * x.
void AddMultiple(double factor, const double* x, double* y, int64_t n);
void AddMultiple(float factor, const float* x, float* y, int64_t n);
// (x, y) = (cosine * x + sine * y, cosine * y - sine * x).
void Rotate(double cosine, double sine, double* x, double* y, int64_t n);

}  // namespace tfmini

#pragma once

#include <cstdint>

namespace tfmini {

// Dense linear algebra on one row-major [n,n] matrix a, for n > 0. Defined for float, double and std::complex<double>.
template <class T>
struct Solvers {
  // Solves a * x = b for [n,k] matrices. False if elimination meets a pivot of zero.
  static bool Solve(const T* a, int64_t n, const T* b, int64_t k, T* x);

  // The same, reading one triangle of a only.
  static void SolveTriangular(const T* a, int64_t n, bool lower, const T* b, int64_t k, T* x);

  // Row i of l * u is row order[i] of a. Both factors lie in `lu`, without l's diagonal of ones. False if u's has a
  // zero.
  static bool Factor(const T* a, int64_t n, T* lu, int64_t* order);

  // The determinant is sign * exp(result). Where the result is not finite, the sign is 0.
  static double LogDeterminant(const T* a, int64_t n, T& sign);

  // The lower triangular l with l * l^H = a, from the lower triangle of a. False unless a is positive definite.
  static bool Cholesky(const T* a, int64_t n, T* l);
};

}  // namespace tfmini

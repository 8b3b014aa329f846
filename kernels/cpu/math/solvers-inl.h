// The solvers on Eigen. Each type is compiled in a file of its own, because each takes seconds.
#pragma once

#include <Eigen/LU>
#include <cmath>
#include <limits>

#include "kernels/cpu/math/solvers.h"

namespace tfmini {

// All work is on column-major copies, so Eigen compiles its products for one storage order.
template <class T>
using WorkMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
WorkMatrix<T> LoadMatrix(const T* x, int64_t rows, int64_t columns) {
  return Eigen::Map<const WorkMatrix<T>>(x, columns, rows).transpose();
}

template <class T>
void StoreMatrix(const WorkMatrix<T>& matrix, T* y) {
  Eigen::Map<WorkMatrix<T>>(y, matrix.cols(), matrix.rows()) = matrix.transpose();
}

template <class T>
bool Solvers<T>::Solve(const T* a, int64_t n, const T* b, int64_t k, T* x) {
  const Eigen::PartialPivLU<WorkMatrix<T>> lu(LoadMatrix(a, n, n));
  for (int64_t i = 0; i < n; ++i) {
    if (lu.matrixLU()(i, i) == T(0)) return false;
  }
  StoreMatrix<T>(lu.solve(LoadMatrix(b, n, k)), x);
  return true;
}

template <class T>
void Solvers<T>::SolveTriangular(const T* a, int64_t n, bool lower, const T* b, int64_t k, T* x) {
  const WorkMatrix<T> matrix = LoadMatrix(a, n, n);
  WorkMatrix<T> solution = LoadMatrix(b, n, k);
  if (lower) {
    matrix.template triangularView<Eigen::Lower>().solveInPlace(solution);
  } else {
    matrix.template triangularView<Eigen::Upper>().solveInPlace(solution);
  }
  StoreMatrix(solution, x);
}

template <class T>
double Solvers<T>::LogDeterminant(const T* a, int64_t n, T& sign) {
  const Eigen::PartialPivLU<WorkMatrix<T>> lu(LoadMatrix(a, n, n));
  sign = static_cast<double>(lu.permutationP().determinant());
  double log = 0;
  for (int64_t i = 0; i < n; ++i) {
    const T pivot = lu.matrixLU()(i, i);
    log += std::log(std::abs(pivot));
    sign *= pivot / std::abs(pivot);
  }
  if (std::isfinite(log)) return log;
  sign = 0;
  return (log > 0 ? 1 : -1) * std::numeric_limits<double>::infinity();
}

template <class T>
bool Solvers<T>::Cholesky(const T* a, int64_t n, T* l) {
  // Column i of `factor` is row i of l. Eigen's LLT would compile several more matrix products.
  WorkMatrix<T> factor = WorkMatrix<T>::Zero(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const T rest = a[i * n + j] - factor.col(j).head(j).dot(factor.col(i).head(j));
      if (j == i && std::real(rest) <= 0) return false;
      factor(j, i) = j == i ? T(std::sqrt(std::real(rest))) : rest / factor(j, j);
    }
  }
  std::copy_n(factor.data(), n * n, l);
  return true;
}

}  // namespace tfmini

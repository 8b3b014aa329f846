// Each algorithm halves its matrix until that is small, which leaves nearly all the work to Gemm.
#include "kernels/cpu/math/solvers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/work.h"
#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/math/scalar_ops.h"
#include "kernels/cpu/math/vector_updates.h"

namespace tfmini {
namespace {

constexpr int64_t kSmall = 8;

int64_t Half(int64_t n) { return (n / 2 + kSmall - 1) / kSmall * kSmall; }

// A corner of a row-major matrix.
template <class T>
struct Block {
  T* Row(int64_t i) const { return data + i * stride; }
  Block From(int64_t i, int64_t j) const { return {Row(i) + j, stride}; }
  MatrixRef<T> Ref() const { return {data, stride}; }

  T* data;
  int64_t stride;
};

// y -= factor * x.
template <class T>
void SubtractRow(T factor, const T* x, T* y, int64_t n) {
  if constexpr (!kIsComplex<T>) {
    if (n > 2 * kSmall) return AddMultiple(-factor, x, y, n);
  }
  for (int64_t j = 0; j < n; ++j) y[j] -= Times()(factor, x[j]);
}

enum class Triangle : uint8_t { kLower, kUnitLower, kUpper };

// Turns b[n,k] into the solution of a * x = b.
template <class T>
void Substitute(Triangle triangle, MatrixRef<T> a, int64_t n, Block<T> b, int64_t k) {
  const bool is_upper = triangle == Triangle::kUpper;
  if (n > kSmall) {
    const int64_t half = Half(n);
    const int64_t first = is_upper ? n - half : 0;
    const int64_t second = is_upper ? 0 : half;
    Substitute(triangle, a.From(first, first), half, b.From(first, 0), k);
    SubtractProduct(n - half, k, half, a.From(second, first), b.From(first, 0).Ref(), b.Row(second), b.stride);
    return Substitute(triangle, a.From(second, second), n - half, b.From(second, 0), k);
  }
  CheckStop();
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = is_upper ? n - 1 - step : step;
    for (int64_t j = is_upper ? i + 1 : 0; j < (is_upper ? n : i); ++j) SubtractRow(a(i, j), b.Row(j), b.Row(i), k);
    if (triangle == Triangle::kUnitLower) continue;
    std::transform(b.Row(i), b.Row(i) + k, b.Row(i), [diagonal = a(i, i)](T x) { return x / diagonal; });
  }
}

// The rows of a in `order` are L U, where L has a diagonal of ones.
template <class T>
struct Lu {
  Lu(const T* a, int64_t n) : n(n), values(a, a + n * n), factors{values.data(), n}, order(n) {
    std::iota(order.begin(), order.end(), 0);
    Eliminate(0, n);
  }

  void Eliminate(int64_t first, int64_t end) {
    if (end - first > kSmall) {
      const int64_t half = Half(end - first);
      const int64_t middle = first + half;
      Eliminate(first, middle);
      Substitute(Triangle::kUnitLower, factors.From(first, first).Ref(), half, factors.From(first, middle),
                 end - middle);
      SubtractProduct(n - middle, end - middle, half, factors.From(middle, first).Ref(),
                      factors.From(first, middle).Ref(), factors.Row(middle) + middle, n);
      return Eliminate(middle, end);
    }
    for (int64_t j = first; j < end; ++j) {
      int64_t pivot = j;
      double largest = 0;
      for (int64_t i = j; i < n; ++i) {
        if (const double size = std::abs(factors.Row(i)[j]); size > largest)
          std::tie(pivot, largest) = std::pair(i, size);
      }
      if (pivot != j) {
        std::swap_ranges(factors.Row(j), factors.Row(j + 1), factors.Row(pivot));
        std::swap(order[j], order[pivot]);
        sign = -sign;
      }
      const T* const top = factors.Row(j) + j;
      for (int64_t i = j + 1; i < n && *top != T(0); ++i) {
        T* const row = factors.Row(i) + j;
        SubtractRow(*row /= *top, top + 1, row + 1, end - j - 1);
      }
    }
  }

  int64_t n;
  std::vector<T> values;
  Block<T> factors;
  std::vector<int64_t> order;
  float sign = 1;  // Of the permutation.
};

// Writes the adjoint.
template <class T>
void Mirror(Block<T> from, int64_t rows, int64_t columns, Block<T> to) {
  for (int64_t first = 0; first < rows; first += kSmall) {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = first; i < std::min(first + kSmall, rows); ++i) to.Row(j)[i] = Conjugate(from.Row(i)[j]);
    }
  }
}

// Turns the lower triangle of a into its Cholesky factor, and works in the upper one.
template <class T>
bool FactorInPlace(Block<T> a, int64_t n) {
  constexpr int64_t kBand = 96;
  if (n > kSmall) {
    const int64_t half = Half(n);
    const int64_t rest = n - half;
    if (!FactorInPlace(a, half)) return false;
    Mirror(a.From(half, 0), rest, half, a.From(0, half));
    Substitute(Triangle::kLower, a.Ref(), half, a.From(0, half), rest);
    Mirror(a.From(0, half), half, rest, a.From(half, 0));
    for (int64_t i = half; i < n; i += kBand) {
      const int64_t rows = std::min(kBand, n - i);
      SubtractProduct(rows, i + rows - half, half, a.From(i, 0).Ref(), a.From(0, half).Ref(), a.Row(i) + half,
                      a.stride);
    }
    return FactorInPlace(a.From(half, half), rest);
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      T left = a.Row(i)[j];
      for (int64_t p = 0; p < j; ++p) left -= a.Row(i)[p] * Conjugate(a.Row(j)[p]);
      if (j == i && std::real(left) <= 0) return false;
      a.Row(i)[j] = j == i ? T(std::sqrt(std::real(left))) : left / a.Row(j)[j];
    }
  }
  return true;
}

}  // namespace

template <class T>
bool Solvers<T>::Solve(const T* a, int64_t n, const T* b, int64_t k, T* x) {
  const Lu<T> lu(a, n);
  for (int64_t i = 0; i < n; ++i) {
    if (lu.factors.Row(i)[i] == T(0)) return false;
    std::copy_n(b + lu.order[i] * k, k, x + i * k);
  }
  for (const Triangle triangle : {Triangle::kUnitLower, Triangle::kUpper})
    Substitute<T>(triangle, lu.factors.Ref(), n, {x, k}, k);
  return true;
}

template <class T>
void Solvers<T>::SolveTriangular(const T* a, int64_t n, bool lower, const T* b, int64_t k, T* x) {
  std::copy_n(b, n * k, x);
  Substitute<T>(lower ? Triangle::kLower : Triangle::kUpper, {a, n}, n, {x, k}, k);
}

template <class T>
bool Solvers<T>::Factor(const T* a, int64_t n, T* lu, int64_t* order) {
  const Lu<T> factored(a, n);
  std::ranges::copy(factored.values, lu);
  std::ranges::copy(factored.order, order);
  for (int64_t i = 0; i < n; ++i) {
    if (lu[i * n + i] == T(0)) return false;
  }
  return true;
}

template <class T>
double Solvers<T>::LogDeterminant(const T* a, int64_t n, T& sign) {
  const Lu<T> lu(a, n);
  sign = T(lu.sign);
  double log = 0;
  for (int64_t i = 0; i < n; ++i) {
    const T pivot = lu.factors.Row(i)[i];
    log += std::log(double{std::abs(pivot)});
    sign *= pivot / std::abs(pivot);
  }
  if (std::isfinite(log)) return log;
  sign = 0;
  return (log > 0 ? 1 : -1) * std::numeric_limits<double>::infinity();
}

template <class T>
bool Solvers<T>::Cholesky(const T* a, int64_t n, T* l) {
  std::copy_n(a, n * n, l);
  if (!FactorInPlace<T>({l, n}, n)) return false;
  for (int64_t i = 0; i < n; ++i) std::fill(l + i * n + i + 1, l + (i + 1) * n, T(0));
  return true;
}

template struct Solvers<float>;
template struct Solvers<double>;
template struct Solvers<Complex128>;

}  // namespace tfmini

#include "kernels/cpu/math/gemm.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <vector>

#include "core/shapes.h"
#include "core/threads.h"
#include "core/types.h"
#include "kernels/cpu/math/gemm_blocks.h"
#include "kernels/cpu/math/scalar_ops.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini {
namespace {

// The output is cut into the same blocks for any number of threads, so the rounding does not depend on it.
constexpr int64_t kBlockRows = 192;
constexpr int64_t kBlockColumns = 128;

enum class Sum : uint8_t { kReplaces, kAdds, kSubtracts };

template <class T>
void GemmInBlocks(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride, Sum sum);

template <class T>
void ClearUnless(bool accumulate, int64_t m, int64_t n, T* c, int64_t c_stride) {
  for (int64_t i = 0; i < m && !accumulate; ++i) std::fill_n(c + i * c_stride, n, T());
}

template <class T>
void GemmBlock(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride, Sum sum) {
  ClearUnless(sum != Sum::kReplaces, m, n, c, c_stride);
  const T sign = sum == Sum::kSubtracts ? -1 : 1;
  if (m >= 3 && n >= 3 && m * n * k >= 256) {
    using U = decltype(Wrapping(T()));
    const auto wrapping = [](MatrixRef<T> x) {
      return MatrixRef<U>{reinterpret_cast<const U*>(x.data), x.stride, x.transposed};
    };
    return std::get<BlockProduct<U>>(BlockProductsOfProcessor())(m, n, k, sign, wrapping(a), wrapping(b),
                                                                 reinterpret_cast<U*>(c), c_stride);
  }
  for (int64_t i = 0; i < m; ++i, c += c_stride) {
    for (int64_t p = 0; p < k; ++p) {
      const T factor = Times()(sign, a(i, p));
      for (int64_t j = 0; j < n; ++j) c[j] = Plus()(c[j], Times()(factor, b(p, j)));
    }
  }
}

// One row of a. Packing b would take longer than reading it.
void MultiplyRow(int64_t n, int64_t k, const float* a, MatrixRef<float> b, float* c) {
  using Stored = Eigen::Map<const Eigen::MatrixXf, 0, Eigen::OuterStride<>>;
  const Eigen::Map<const Eigen::VectorXf> row(a, k);
  Eigen::Map<Eigen::VectorXf> sums(c, n);
  if (b.transposed) {
    sums.noalias() += Stored(b.data, k, n, Eigen::OuterStride<>(b.stride)).transpose() * row;
  } else {
    sums.noalias() += Stored(b.data, n, k, Eigen::OuterStride<>(b.stride)) * row;
  }
}

// Eigen picks its SIMD when it is compiled, so float32 goes to the tuned product, a panel of b at a time.
void GemmBlock(int64_t m, int64_t n, int64_t k, MatrixRef<float> a, MatrixRef<float> b, float* c, int64_t c_stride,
               Sum sum) {
  constexpr int64_t kDepth = 192;
  bool accumulate = sum != Sum::kReplaces;
  std::array<float, tuned::kMaxPanelWidth> signs;
  signs.fill(-1);
  std::vector<float> rows(a.transposed ? m * k : 0);
  if (a.transposed) {
    for (int64_t p = 0; p < k; ++p) {
      for (int64_t i = 0; i < m; ++i) rows[i * k + p] = a(i, p);
    }
    a = {rows.data(), k};
  }
  if (m == 1 && sum != Sum::kSubtracts) {
    ClearUnless(accumulate, m, n, c, c_stride);
    return MultiplyRow(n, k, a.data, b, c);
  }
  alignas(64) float panel[kDepth * tuned::kMaxPanelWidth];
  for (int64_t p = 0; p < k; p += kDepth, accumulate = true) {
    for (int64_t j = 0; j < n; j += tuned::kMaxPanelWidth) {
      const tuned::PackedMatrix packed =
          tuned::Pack(std::min(kDepth, k - p), std::min(tuned::kMaxPanelWidth, n - j), b.From(p, j), panel,
                      sum == Sum::kSubtracts ? signs.data() : nullptr);
      tuned::Multiply(m, a.data + p, a.stride, packed, c + j, c_stride,
                      {.addend = accumulate ? c + j : nullptr, .addend_stride = c_stride});
    }
  }
}

// A complex product is a real one of twice the width and depth, with each element of b as a 2x2 rotation.
template <class T>
void GemmBlock(int64_t m, int64_t n, int64_t k, MatrixRef<std::complex<T>> a, MatrixRef<std::complex<T>> b,
               std::complex<T>* c, int64_t c_stride, Sum sum) {
  std::vector<std::complex<T>> left(m * k);
  std::vector<std::complex<T>> right(2 * k * n);
  for (int64_t p = 0; p < k; ++p) {
    for (int64_t i = 0; i < m; ++i) left[i * k + p] = a(i, p);
    for (int64_t j = 0; j < n; ++j) {
      right[2 * p * n + j] = b(p, j);
      right[(2 * p + 1) * n + j] = {-b(p, j).imag(), b(p, j).real()};
    }
  }
  GemmInBlocks<T>(m, 2 * n, 2 * k, {reinterpret_cast<T*>(left.data()), 2 * k},
                  {reinterpret_cast<T*>(right.data()), 2 * n}, reinterpret_cast<T*>(c), 2 * c_stride, sum);
}

template <class T>
void GemmInBlocks(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride, Sum sum) {
  if (m == 0 || n == 0) return;
  if (k == 0) return ClearUnless(sum != Sum::kReplaces, m, n, c, c_stride);
  const int64_t down = CeilDiv(m, kBlockRows);
  const int64_t across = CeilDiv(n, kBlockColumns);
  const int64_t rows = CeilDiv(m, down);
  // Few rows are bound by reading b, as if there were more.
  const double cost = static_cast<double>(std::max<int64_t>(rows, 3) * std::min(n, kBlockColumns)) *
                      static_cast<double>(k) / (std::is_same_v<T, float> ? 16 : 4);
  ParallelFor(down * across, cost, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t i = block / across * rows;
      const int64_t j = block % across * kBlockColumns;
      GemmBlock(std::min(rows, m - i), std::min(kBlockColumns, n - j), k, a.From(i, 0), b.From(0, j),
                c + i * c_stride + j, c_stride, sum);
    }
  });
}

}  // namespace

template <class T>
void Gemm(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride, bool accumulate) {
  GemmInBlocks(m, n, k, a, b, c, c_stride, accumulate ? Sum::kAdds : Sum::kReplaces);
}

template <class T>
void SubtractProduct(int64_t m, int64_t n, int64_t k, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride) {
  GemmInBlocks(m, n, k, a, b, c, c_stride, Sum::kSubtracts);
}

template void SubtractProduct(int64_t, int64_t, int64_t, MatrixRef<float>, MatrixRef<float>, float*, int64_t);
template void SubtractProduct(int64_t, int64_t, int64_t, MatrixRef<double>, MatrixRef<double>, double*, int64_t);
template void SubtractProduct(int64_t, int64_t, int64_t, MatrixRef<Complex128>, MatrixRef<Complex128>, Complex128*,
                              int64_t);
template void Gemm(int64_t, int64_t, int64_t, MatrixRef<float>, MatrixRef<float>, float*, int64_t, bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixRef<double>, MatrixRef<double>, double*, int64_t, bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixRef<Complex64>, MatrixRef<Complex64>, Complex64*, int64_t, bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixRef<Complex128>, MatrixRef<Complex128>, Complex128*, int64_t, bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixRef<int32_t>, MatrixRef<int32_t>, int32_t*, int64_t, bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixRef<int64_t>, MatrixRef<int64_t>, int64_t*, int64_t, bool);

}  // namespace tfmini

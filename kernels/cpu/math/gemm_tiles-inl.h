// The innermost loop of the products that are not float32's. It is included once for each Highway target.
#if defined(TFMINI_KERNELS_CPU_MATH_GEMM_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TFMINI_KERNELS_CPU_MATH_GEMM_TILES_INL_H
#undef TFMINI_KERNELS_CPU_MATH_GEMM_TILES_INL_H
#else
#define TFMINI_KERNELS_CPU_MATH_GEMM_TILES_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

// The compiler's own vectors, which multiply integers of any width. T is double or unsigned.
template <class T>
struct Panel {
  static constexpr int64_t kBytes = HWY_MAX(16, kMaxLanes * 4);
  static constexpr int64_t kLanes = kBytes / sizeof(T);
  static constexpr int kVectors = kBytes == 64 ? 4 : 2;
  static constexpr int64_t kWidth = kVectors * kLanes;
  typedef T Vector __attribute__((vector_size(kBytes)));
};

struct MultiplyAndAdd {
  template <class V>
  HWY_INLINE void operator()(V& sum, V a, V b) const {
    sum += a * b;
  }
};

template <class Step, int kRows, class T>
HWY_NOINLINE void AddTile(int64_t width, int64_t depth, MatrixRef<T> a, const T* b, T* c, int64_t c_stride) {
  using Vector = typename Panel<T>::Vector;
  constexpr int kVectors = Panel<T>::kVectors;
  constexpr int64_t kLanes = Panel<T>::kLanes;
  const int64_t row_step = a.row_step();
  const int64_t column_step = a.column_step();
  Vector sums[kRows][kVectors] = {};
  for (const T* column = a.data; depth > 0; --depth, column += column_step, b += Panel<T>::kWidth) {
    Vector factors[kVectors];
    TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) std::memcpy(&factors[v], b + v * kLanes, sizeof(Vector));
    TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) {
      const Vector value = column[i * row_step] - Vector{};
      TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) Step()(sums[i][v], value, factors[v]);
    }
  }
  TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) {
    TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) {
      T* const to = c + i * c_stride + v * kLanes;
      Vector sum = sums[i][v];
      if ((v + 1) * kLanes <= width) {
        Vector old;
        std::memcpy(&old, to, sizeof old);
        sum += old;
        std::memcpy(to, &sum, sizeof sum);
      } else {
        for (int64_t j = 0; j < width - v * kLanes; ++j) to[j] += sum[j];
      }
    }
  }
}

// c[m,width] += a[m,depth] * b, where b has rows of Panel<T>::kWidth. Step adds a product to a sum.
template <class Step, int kRows, class T>
HWY_INLINE void AddPanel(int64_t m, int64_t width, int64_t depth, MatrixRef<T> a, const T* b, T* c, int64_t c_stride) {
  int64_t i = 0;
  for (; i + kRows <= m; i += kRows) AddTile<Step, kRows>(width, depth, a.From(i, 0), b, c + i * c_stride, c_stride);
  for (; i + 2 <= m; i += 2) AddTile<Step, 2>(width, depth, a.From(i, 0), b, c + i * c_stride, c_stride);
  if (i < m) AddTile<Step, 1>(width, depth, a.From(i, 0), b, c + i * c_stride, c_stride);
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

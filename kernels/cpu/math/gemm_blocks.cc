#include "kernels/cpu/math/gemm_blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/gemm_blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/gemm_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

// It packs b a panel at a time.
template <class T>
void AddProductOf(int64_t m, int64_t n, int64_t k, T factor, MatrixRef<T> a, MatrixRef<T> b, T* c, int64_t c_stride) {
  constexpr int64_t kWidth = Panel<T>::kWidth;
  constexpr int64_t kDepth = (24 << 10) / (kWidth * sizeof(T));
  alignas(64) T panel[kDepth * kWidth];
  for (int64_t p = 0; p < k; p += kDepth) {
    const int64_t depth = std::min(kDepth, k - p);
    for (int64_t j = 0; j < n; j += kWidth) {
      const int64_t width = std::min(kWidth, n - j);
      if (width < kWidth) std::fill_n(panel, depth * kWidth, T{0});
      for (int64_t row = 0; row < depth; ++row) {
        const T* const from = &b(p + row, j);
        T* const to = panel + row * kWidth;
        if (!b.transposed && width == kWidth) {
          for (int64_t i = 0; i < kWidth; ++i) to[i] = factor * from[i];
        } else {
          for (int64_t i = 0, step = b.column_step(); i < width; ++i) to[i] = factor * from[i * step];
        }
      }
      AddPanel<MultiplyAndAdd, 6>(m, width, depth, a.From(0, p), panel, c + j, c_stride);
    }
  }
}

const BlockProducts* BlockProductTable() {
  static constexpr BlockProducts kTable = {AddProductOf<double>, AddProductOf<uint32_t>, AddProductOf<uint64_t>};
  return &kTable;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(BlockProductTable);

const BlockProducts& BlockProductsOfProcessor() { return *HWY_DYNAMIC_DISPATCH(BlockProductTable)(); }

}  // namespace tfmini
#endif

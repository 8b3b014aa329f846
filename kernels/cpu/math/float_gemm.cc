// The float32 matrix product. Eigen picks its SIMD when it is compiled, which would hold this one to the baseline.
#include <algorithm>

#include "kernels/cpu/math/gemm_block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/float_gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

// A panel is kDepth rows of b, two vectors wide, and stays in the first-level cache.
constexpr int64_t kDepth = 192;
constexpr int kTileRows = 6;

HWY_INLINE void StoreOrAdd(Floats v, float* c, int64_t n, bool accumulate) {
  if (n >= LaneCount()) {
    StoreAll(accumulate ? hn::Add(v, LoadAll(c)) : v, c);
  } else if (n > 0) {
    StoreFirst(accumulate ? hn::Add(v, LoadFirst(c, n)) : v, c, n);
  }
}

struct Tile {
  const float* a;
  int64_t a_row_step;
  int64_t a_column_step;
  const float* panel;
  int64_t depth;
  float* c;
  int64_t c_stride;
  int64_t width;
  bool accumulate;
};

// Rows past the last one repeat it, and are not stored.
void MultiplyTile(const Tile& tile, int64_t rows) {
  const int64_t lanes = LaneCount();
  const float* a[kTileRows];
  for (int i = 0; i < kTileRows; ++i) a[i] = tile.a + HWY_MIN(i, rows - 1) * tile.a_row_step;
  Floats l0 = Splat(0), l1 = l0, l2 = l0, l3 = l0, l4 = l0, l5 = l0;
  Floats r0 = l0, r1 = l0, r2 = l0, r3 = l0, r4 = l0, r5 = l0;
  const float* b = tile.panel;
  for (int64_t p = 0, at = 0; p < tile.depth; ++p, at += tile.a_column_step, b += 2 * lanes) {
    const Floats left = LoadAll(b);
    const Floats right = LoadAll(b + lanes);
    l0 = hn::MulAdd(Splat(a[0][at]), left, l0), r0 = hn::MulAdd(Splat(a[0][at]), right, r0);
    l1 = hn::MulAdd(Splat(a[1][at]), left, l1), r1 = hn::MulAdd(Splat(a[1][at]), right, r1);
    l2 = hn::MulAdd(Splat(a[2][at]), left, l2), r2 = hn::MulAdd(Splat(a[2][at]), right, r2);
    l3 = hn::MulAdd(Splat(a[3][at]), left, l3), r3 = hn::MulAdd(Splat(a[3][at]), right, r3);
    l4 = hn::MulAdd(Splat(a[4][at]), left, l4), r4 = hn::MulAdd(Splat(a[4][at]), right, r4);
    l5 = hn::MulAdd(Splat(a[5][at]), left, l5), r5 = hn::MulAdd(Splat(a[5][at]), right, r5);
  }
  float sums[kTileRows][2][kMaxLanes];
  StoreAll(l0, sums[0][0]), StoreAll(r0, sums[0][1]);
  StoreAll(l1, sums[1][0]), StoreAll(r1, sums[1][1]);
  StoreAll(l2, sums[2][0]), StoreAll(r2, sums[2][1]);
  StoreAll(l3, sums[3][0]), StoreAll(r3, sums[3][1]);
  StoreAll(l4, sums[4][0]), StoreAll(r4, sums[4][1]);
  StoreAll(l5, sums[5][0]), StoreAll(r5, sums[5][1]);
  for (int64_t i = 0; i < rows; ++i) {
    float* c = tile.c + i * tile.c_stride;
    StoreOrAdd(LoadAll(sums[i][0]), c, tile.width, tile.accumulate);
    if (tile.width > lanes) StoreOrAdd(LoadAll(sums[i][1]), c + lanes, tile.width - lanes, tile.accumulate);
  }
}

void PackPanel(MatrixRef<float> b, int64_t depth, int64_t width, float* panel) {
  const int64_t lanes = LaneCount();
  if (width < 2 * lanes) std::fill_n(panel, depth * 2 * lanes, 0.0F);
  if (b.transposed || width < 2 * lanes) {
    for (int64_t j = 0; j < width; ++j) {
      for (int64_t p = 0; p < depth; ++p) panel[p * 2 * lanes + j] = b(p, j);
    }
    return;
  }
  for (int64_t p = 0; p < depth; ++p) {
    StoreAll(LoadAll(b.data + p * b.stride), panel + p * 2 * lanes);
    StoreAll(LoadAll(b.data + p * b.stride + lanes), panel + p * 2 * lanes + lanes);
  }
}

void MultiplyPacked(int64_t m, int64_t n, int64_t k, MatrixRef<float> a, MatrixRef<float> b, float* c, int64_t c_stride,
                    bool accumulate) {
  HWY_ALIGN float panel[kDepth * 2 * kMaxLanes];
  Tile tile{nullptr, a.row_step(), a.column_step(), panel, 0, nullptr, c_stride, 0, false};
  for (int64_t p = 0; p < k; p += kDepth) {
    tile.depth = HWY_MIN(kDepth, k - p);
    tile.accumulate = accumulate || p > 0;
    for (int64_t j = 0; j < n; j += 2 * LaneCount()) {
      tile.width = HWY_MIN(2 * LaneCount(), n - j);
      PackPanel(b.From(p, j), tile.depth, tile.width, panel);
      for (int64_t i = 0; i < m; i += kTileRows) {
        tile.a = a.From(i, p).data;
        tile.c = c + i * c_stride + j;
        MultiplyTile(tile, HWY_MIN(kTileRows, m - i));
      }
    }
  }
}

// One row of a, times a b that is not transposed. It takes a few rows of b at a time, so b is read nearly in order.
void MultiplyRow(int64_t n, int64_t k, MatrixRef<float> a, MatrixRef<float> b, float* c, bool accumulate) {
  constexpr int64_t kRows = 16;
  const int64_t lanes = LaneCount();
  for (int64_t first = 0; first < k; first += kRows, accumulate = true) {
    const int64_t last = HWY_MIN(k, first + kRows);
    int64_t j = 0;
    for (; j + 4 * lanes <= n; j += 4 * lanes) {
      Floats v0 = Splat(0), v1 = v0, v2 = v0, v3 = v0;
      for (int64_t p = first; p < last; ++p) {
        const Floats factor = Splat(a(0, p));
        const float* row = b.data + p * b.stride + j;
        v0 = hn::MulAdd(factor, LoadAll(row), v0);
        v1 = hn::MulAdd(factor, LoadAll(row + lanes), v1);
        v2 = hn::MulAdd(factor, LoadAll(row + 2 * lanes), v2);
        v3 = hn::MulAdd(factor, LoadAll(row + 3 * lanes), v3);
      }
      StoreOrAdd(v0, c + j, lanes, accumulate);
      StoreOrAdd(v1, c + j + lanes, lanes, accumulate);
      StoreOrAdd(v2, c + j + 2 * lanes, lanes, accumulate);
      StoreOrAdd(v3, c + j + 3 * lanes, lanes, accumulate);
    }
    for (; j + lanes <= n; j += lanes) {
      Floats v = Splat(0);
      for (int64_t p = first; p < last; ++p) v = hn::MulAdd(Splat(a(0, p)), LoadAll(b.data + p * b.stride + j), v);
      StoreOrAdd(v, c + j, lanes, accumulate);
    }
    for (; j < n; ++j) {
      float sum = 0;
      for (int64_t p = first; p < last; ++p) sum += a(0, p) * b.data[p * b.stride + j];
      c[j] = accumulate ? c[j] + sum : sum;
    }
  }
}

HWY_INLINE float Dot(const float* x, const float* y, int64_t n) {
  const int64_t lanes = LaneCount();
  Floats even = Splat(0), odd = even;
  int64_t i = 0;
  for (; i + 2 * lanes <= n; i += 2 * lanes) {
    even = hn::MulAdd(LoadAll(x + i), LoadAll(y + i), even);
    odd = hn::MulAdd(LoadAll(x + i + lanes), LoadAll(y + i + lanes), odd);
  }
  for (; i + lanes <= n; i += lanes) even = hn::MulAdd(LoadAll(x + i), LoadAll(y + i), even);
  float sum = hn::GetLane(hn::SumOfLanes(kFloats, hn::Add(even, odd)));
  for (; i < n; ++i) sum += x[i] * y[i];
  return sum;
}

}  // namespace

// For k > 0. Packing b pays only when several rows of a use it.
void MultiplyBlock(int64_t m, int64_t n, int64_t k, MatrixRef<float> a, MatrixRef<float> b, float* c, int64_t c_stride,
                   bool accumulate) {
  if (a.column_step() == 1 && b.row_step() == 1 && (m < kTileRows || n <= 2)) {
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < m; ++i) {
        const float sum = Dot(a.From(i, 0).data, b.From(0, j).data, k);
        c[i * c_stride + j] = accumulate ? c[i * c_stride + j] + sum : sum;
      }
    }
  } else if (!b.transposed && m <= 2) {
    for (int64_t i = 0; i < m; ++i) MultiplyRow(n, k, a.From(i, 0), b, c + i * c_stride, accumulate);
  } else {
    MultiplyPacked(m, n, k, a, b, c, c_stride, accumulate);
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace tfmini {

HWY_EXPORT(MultiplyBlock);

void GemmBlock(int64_t m, int64_t n, int64_t k, MatrixRef<float> a, MatrixRef<float> b, float* c, int64_t c_stride,
               bool accumulate) {
  HWY_DYNAMIC_DISPATCH(MultiplyBlock)(m, n, k, a, b, c, c_stride, accumulate);
}

}  // namespace tfmini
#endif

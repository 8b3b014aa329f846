#include "kernels/cpu/tuned/tiles.h"

#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/tiles.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

using tuned::kLineFloats;
using tuned::kPanelVectors;
using tuned::PanelTask;

// Six rows of sums, a row of b and one value of a fill 16 registers. With 32, it is the rows' addresses that run out.
constexpr int kTileRows = kMaxLanes == 16 ? 7 : 6;

template <class Function>
HWY_INLINE void MapRows(float* values, int64_t rows, int64_t stride, int64_t width, Function function) {
  if (stride == width) width *= std::exchange(rows, 1);
  for (; rows > 0; --rows, values += stride) {
    int64_t j = 0;
    // Two at a time, since each is a long chain of dependent steps.
    for (; j + 2 * kMaxLanes <= width; j += 2 * kMaxLanes) {
      const Floats first = function(LoadAll(values + j));
      const Floats second = function(LoadAll(values + j + kMaxLanes));
      StoreAll(first, values + j);
      StoreAll(second, values + j + kMaxLanes);
    }
    for (; j < width; j += kMaxLanes) {
      const bool whole = j + kMaxLanes <= width;
      const Floats y = function(whole ? LoadAll(values + j) : LoadFirst(values + j, width - j));
      whole ? StoreAll(y, values + j) : StoreFirst(y, values + j, width - j);
    }
  }
}

void Activate(float* values, int64_t rows, int64_t stride, int64_t width, Activation activation, float alpha) {
#define TFMINI_MAP(expression) MapRows(values, rows, stride, width, [=](Floats x) HWY_ATTR { return expression; })
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kRelu:
    case Activation::kRelu6:
      return TFMINI_MAP(Clamped(x, LowerBound(activation), UpperBound(activation)));
    case Activation::kLeakyRelu:
      return TFMINI_MAP(hn::IfThenElse(hn::Gt(x, Splat(0)), x, hn::Mul(x, Splat(alpha))));
    case Activation::kElu:
      return TFMINI_MAP(Elu(x));
    case Activation::kSigmoid:
      return TFMINI_MAP(Gated(Splat(1), x));
    case Activation::kTanh:
      return TFMINI_MAP(Tanh(x));
    case Activation::kGeluTanh:
      return TFMINI_MAP(GeluTanh(x));
    case Activation::kGeluErf:
      return TFMINI_MAP(GeluErf(x));
    case Activation::kSwish:
      return TFMINI_MAP(Swish(x));
    case Activation::kHardSwish:
      return TFMINI_MAP(HardSwish(x));
  }
#undef TFMINI_MAP
}

template <bool kPairs>
HWY_INLINE void AddProducts(Floats& sum, Floats a, Floats b) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kPairs) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return;
  }
#endif
  AddProduct(sum, a, b);
}

template <int kRows, int kVectors, bool kPairs>
struct Tile {
  // GCC compiles an implicit constructor without the target's options, which NEON's vectors need.
  HWY_INLINE Tile() {}

  // A short tile has too few sums to hide the latency of an addition, so it keeps several sets.
  static constexpr int kSets = kRows == 1 ? 4 : kRows <= 3 || (kVectors == 1 && kMaxLanes == 16) ? 2 : 1;
  static constexpr int64_t kWidth = kVectors * kMaxLanes;

  HWY_INLINE void Start(const PanelTask& task, int64_t row) {
    TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) {
      TFMINI_UNROLLED for (int i = 0; i < kRows * kSets; ++i) sums[i][v] = Splat(0);
    }
    if (task.row_starts != nullptr) {
      TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) a[i] = task.row_starts[row + i];
    } else {
      TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) a[i] =
          i == 0 ? task.a + row * task.a_stride : a[i - 1] + task.a_stride;
    }
    const float* c = task.c + row * task.c_stride;
    TFMINI_UNROLLED for (int i = 0; i < kRows; ++i, c += task.c_stride) {
      TFMINI_UNROLLED for (int64_t j = 0; j < kWidth; j += kLineFloats) PrefetchToWrite(c + j);
    }
  }

  HWY_INLINE void Step(int64_t at, const float* b, int set) {
    Floats factors[kVectors];
    TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) factors[v] = LoadAll(b + v * kMaxLanes);
    TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) {
      const Floats value = Splat(a[i][at]);
      TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v)
          AddProducts<kPairs>(sums[set * kRows + i][v], value, factors[v]);
    }
  }

  HWY_INLINE void Accumulate(const PanelTask& task, uintptr_t& upcoming) {
    const float* b = task.b;
    const uintptr_t step = task.upcoming_step;
    for (int64_t segment = 0; segment < task.segments; ++segment) {
      int64_t at = task.offset + segment * task.segment_stride;
      const int64_t end = at + task.depth;
      for (; at + 4 <= end; at += 4, b += 4 * kWidth) {
        TFMINI_UNROLLED for (int p = 0; p < 4; ++p) {
          Step(at + p, b + p * kWidth, p % kSets);
          if (p >= kVectors || kRows == 1) continue;
          __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);  // NOLINT(performance-no-int-to-ptr)
          upcoming += step;
        }
      }
      for (; at < end; ++at, b += kWidth) Step(at, b, 0);
    }
    TFMINI_UNROLLED for (int i = kRows; i < kRows * kSets; ++i) {
      TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) sums[i % kRows][v] = hn::Add(sums[i % kRows][v], sums[i][v]);
    }
  }

  HWY_INLINE void Store(const PanelTask& task, int64_t row) {
    if (task.addend != nullptr) {
      const float* addend = task.addend + row * task.addend_stride;
      TFMINI_UNROLLED for (int i = 0; i < kRows; ++i, addend += task.addend_stride) {
        TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) {
          sums[i][v] = hn::Add(sums[i][v], LoadAll(addend + v * kMaxLanes));
        }
      }
    }
    // The bias comes last, or it would round each step of a sum that is exact without it.
    if (task.bias != nullptr) {
      TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats bias = LoadAll(task.bias + v * kMaxLanes);
        TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) sums[i][v] = hn::Add(sums[i][v], bias);
      }
    }
    if (IsClamp(task.activation)) {
      const Floats high = UpperBound(task.activation);
      TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) {
        TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) sums[i][v] = Clamped(sums[i][v], Splat(0), high);
      }
    }
    const int64_t stride = task.c_stride;
    float* c = task.c + row * stride;
    TFMINI_UNROLLED for (int i = 0; i < kRows; ++i, c += stride) {
      TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) StoreAll(sums[i][v], c + v * kMaxLanes);
    }
  }

  Floats sums[kRows * kSets][kVectors];
  const float* a[kRows];
};

// Returns how far the fetching got.
template <int kRows, int kVectors, bool kPairs>
HWY_NOINLINE uintptr_t MultiplyTiles(const PanelTask& task, int64_t row, int64_t end, uintptr_t upcoming) {
  for (; row < end; row += kRows) {
    Tile<kRows, kVectors, kPairs> tile;
    tile.Start(task, row);
    tile.Accumulate(task, upcoming);
    tile.Store(task, row);
  }
  return upcoming;
}

using TileRun = uintptr_t (*)(const PanelTask&, int64_t, int64_t, uintptr_t);

template <int kVectors, bool kPairs>
constexpr TileRun kRuns[] = {MultiplyTiles<1, kVectors, kPairs>,        MultiplyTiles<2, kVectors, kPairs>,
                             MultiplyTiles<3, kVectors, kPairs>,        MultiplyTiles<4, kVectors, kPairs>,
                             MultiplyTiles<5, kVectors, kPairs>,        MultiplyTiles<6, kVectors, kPairs>,
                             MultiplyTiles<kTileRows, kVectors, kPairs>};

// The tiles differ by one row at most, since a short one cannot keep the multipliers busy.
template <bool kPairs>
void MultiplyPanel(const PanelTask& task, int64_t vectors) {
  const TileRun* runs = vectors == 1 ? kRuns<1, kPairs> : kRuns<2, kPairs>;
  if (task.rows <= kTileRows) {
    runs[task.rows - 1](task, 0, task.rows, task.upcoming);
  } else {
    const auto rows = static_cast<uint32_t>(task.rows);
    const uint32_t tiles = (rows + kTileRows - 1) / kTileRows;
    const uint32_t height = rows / tiles;
    const uint32_t in_taller = rows % tiles * (height + 1);
    const uintptr_t upcoming = in_taller > 0 ? runs[height](task, 0, in_taller, task.upcoming) : task.upcoming;
    runs[height - 1](task, in_taller, rows, upcoming);
  }
  if (tuned::IsClampOrNone(task.activation)) return;
  Activate(task.c, task.rows, task.c_stride, vectors * kMaxLanes, task.activation, task.alpha);
}

// LoadFirst for an address that need not be aligned at all.
HWY_INLINE Floats LoadFirstBytes(const char* from, int64_t count) {
  if (reinterpret_cast<uintptr_t>(from) % sizeof(float) == 0)
    return LoadFirst(reinterpret_cast<const float*>(from), count);
  float lanes[kMaxLanes] = {};
  std::memcpy(lanes, from, count * sizeof(float));
  return LoadAll(lanes);
}

void PackRows(const void* from, int64_t stride, int64_t rows, int64_t width, const float* scale, float* to) {
  const auto* row = static_cast<const char*>(from);
  for (; rows > 0; --rows, row += stride * sizeof(float)) {
    for (int64_t j = 0; j < width; j += kMaxLanes, to += kMaxLanes) {
      Floats values = Splat(0);
      if (j + kMaxLanes <= width) {
        std::memcpy(&values.raw, row + j * sizeof(float), sizeof values);
        if (scale != nullptr) values = hn::Mul(values, LoadAll(scale + j));
      } else {
        values = LoadFirstBytes(row + j * sizeof(float), width - j);
        if (scale != nullptr) values = hn::Mul(values, LoadFirst(scale + j, width - j));
      }
      StoreAll(values, to);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
// Four lines become four columns.
HWY_INLINE void TransposeSquare(const char* from, int64_t stride, const float* scale, float* to, int64_t to_stride) {
  const hn::FixedTag<float, 4> four;
  hn::Vec<decltype(four)> lines[4];
  TFMINI_UNROLLED for (int64_t j = 0; j < 4; ++j) {
    std::memcpy(&lines[j].raw, from + j * stride * sizeof(float), sizeof lines[j]);
    if (scale != nullptr) lines[j] = hn::Mul(lines[j], hn::Set(four, scale[j]));
  }
  TFMINI_UNROLLED for (int64_t half = 0; half < 2; ++half, to += 2 * to_stride) {
    const auto even =
        half == 0 ? hn::InterleaveLower(lines[0], lines[2]) : hn::InterleaveUpper(four, lines[0], lines[2]);
    const auto odd =
        half == 0 ? hn::InterleaveLower(lines[1], lines[3]) : hn::InterleaveUpper(four, lines[1], lines[3]);
    hn::StoreU(hn::InterleaveLower(even, odd), four, to);
    hn::StoreU(hn::InterleaveUpper(four, even, odd), four, to + to_stride);
  }
}
#endif

void PackTransposed(const void* from, int64_t stride, int64_t rows, int64_t width, const float* scale, float* to) {
  const int64_t padded = (width + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
  const auto source = [&](int64_t row, int64_t j) {
    return static_cast<const char*>(from) + (j * stride + row) * sizeof(float);
  };
  // What fills no square goes one by one, and so does all where there are no vectors.
  const int64_t square_rows = kMaxLanes >= 4 ? rows / 4 * 4 : 0;
  const int64_t square_width = width / 4 * 4;
#if HWY_TARGET != HWY_SCALAR
  for (int64_t j = 0; j < square_width; j += 4) {
    for (int64_t row = 0; row < square_rows; row += 4) {
      TransposeSquare(source(row, j), stride, scale != nullptr ? scale + j : nullptr, to + row * padded + j, padded);
    }
  }
#endif
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t j = row < square_rows ? square_width : 0; j < padded; ++j) {
      float value = 0;
      if (j < width) std::memcpy(&value, source(row, j), sizeof value);
      to[row * padded + j] = scale != nullptr && j < width ? value * scale[j] : value;
    }
  }
}

void UnpackRows(const float* from, int64_t rows, int64_t width, float* to, int64_t stride) {
  for (; rows > 0; --rows, to += stride) {
    for (int64_t j = 0; j < width; j += kMaxLanes, from += kMaxLanes) {
      j + kMaxLanes <= width ? StoreAll(LoadAll(from), to + j) : StoreFirst(LoadAll(from), to + j, width - j);
    }
  }
}

}  // namespace

const tuned::TileKernels* TileTable() {
#if HWY_TARGET == HWY_AVX3
  constexpr auto kMultiplyPairs = MultiplyPanel<true>;
#else
  constexpr std::nullptr_t kMultiplyPairs = nullptr;
#endif
  static constexpr tuned::TileKernels kKernels = {kMaxLanes,      kPanelVectors * kMaxLanes,
                                                  kTileRows,      MultiplyPanel<false>,
                                                  kMultiplyPairs, PackRows,
                                                  PackTransposed, UnpackRows,
                                                  Activate};
  return &kKernels;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(TileTable);

const tuned::TileKernels& tuned::Tiles() { return *HWY_DYNAMIC_DISPATCH(TileTable)(); }

}  // namespace tfmini
#endif

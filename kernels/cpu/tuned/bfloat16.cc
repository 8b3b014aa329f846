#include "kernels/cpu/tuned/bfloat16.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#define TFMINI_BF16 __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16,prfchw,amx-tile,amx-bf16")))

namespace tfmini::tuned {
namespace {

constexpr int64_t kLanes = 16;
constexpr int64_t kTileRows = BFloat16Kernels::kTileRows;

TFMINI_BF16 inline __m512i Rounded(__m512 low, __m512 high) {
  return reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low));
}

TFMINI_BF16 void RoundRows(const float* const* starts, int64_t rows, int64_t offset, int64_t count, uint16_t* to,
                           int64_t stride) {
  const int64_t whole = count - count % (2 * kLanes);
  const uint32_t rest = (1U << (count - whole)) - 1;
  for (int64_t row = 0; row < rows; ++row, to += stride) {
    const float* const from = starts[row] + offset;
    for (int64_t i = 0; i < whole; i += 2 * kLanes) {
      _mm512_storeu_si512(to + i, Rounded(_mm512_loadu_ps(from + i), _mm512_loadu_ps(from + i + kLanes)));
    }
    if (rest == 0) continue;
    _mm512_storeu_si512(to + whole, Rounded(_mm512_maskz_loadu_ps(rest, from + whole),
                                            _mm512_maskz_loadu_ps(rest >> kLanes, from + whole + kLanes)));
  }
}

TFMINI_BF16 void RoundRowsExactly(const float* from, int64_t from_stride, int64_t rows, int64_t count, uint16_t* to,
                                  int64_t stride) {
  if (from_stride == count && stride == count) count *= std::exchange(rows, 1);
  const int64_t whole = count - count % (2 * kLanes);
  const uint32_t rest = (1U << (count - whole)) - 1;
  for (; rows > 0; --rows, from += from_stride, to += stride) {
    for (int64_t i = 0; i < whole; i += 2 * kLanes) {
      _mm512_storeu_si512(to + i, Rounded(_mm512_loadu_ps(from + i), _mm512_loadu_ps(from + i + kLanes)));
    }
    if (rest >> kLanes != 0) {
      const __m512 high = _mm512_maskz_loadu_ps(rest >> kLanes, from + whole + kLanes);
      _mm512_mask_storeu_epi16(to + whole, rest, Rounded(_mm512_loadu_ps(from + whole), high));
    } else if (rest != 0) {
      const __m256bh low = _mm512_cvtneps_pbh(_mm512_maskz_loadu_ps(rest, from + whole));
      _mm256_mask_storeu_epi16(to + whole, rest, reinterpret_cast<__m256i>(low));
    }
  }
}

TFMINI_BF16 void PairRows(const float* from, int64_t rows, int64_t width, float* to) {
  static constexpr auto kInTurns = [] {
    std::array<uint16_t, 2 * kLanes> order = {};
    for (int i = 0; i < 2 * kLanes; ++i) order[i] = i / 2 + i % 2 * kLanes;
    return order;
  }();
  const __m512i order = _mm512_loadu_si512(kInTurns.data());
  for (; rows > 0; --rows, from += 2 * width) {
    for (int64_t j = 0; j < width; j += kLanes, to += kLanes) {
      const __m512i halves = Rounded(_mm512_loadu_ps(from + j), _mm512_loadu_ps(from + width + j));
      _mm512_storeu_si512(to, _mm512_permutexvar_epi16(order, halves));
    }
  }
}

template <int kAcross>
TFMINI_BF16 inline void StoreSums(const PanelTask& task, int64_t row, int64_t rows, const float* sums) {
  const bool clamps = task.activation == Activation::kRelu || task.activation == Activation::kRelu6;
  const float infinity = std::numeric_limits<float>::infinity();
  const __m512 low = _mm512_set1_ps(clamps ? 0 : -infinity);
  const __m512 high = _mm512_set1_ps(task.activation == Activation::kRelu6 ? 6 : infinity);
  __m512 bias[kAcross];
  for (int v = 0; v < kAcross; ++v) {
    bias[v] = task.bias != nullptr ? _mm512_loadu_ps(task.bias + v * kLanes) : _mm512_setzero_ps();
  }
  const int64_t addend_stride = task.addend_stride;
  const int64_t stride = task.c_stride;
  const float* const addend = task.addend != nullptr ? task.addend + row * addend_stride : nullptr;
  float* const c = task.c + row * stride;
  for (int64_t i = 0; i < rows; ++i) {
#pragma GCC unroll 2
    for (int v = 0; v < kAcross; ++v) {
      __m512 sum = _mm512_load_ps(sums + (i * 2 + v) * kLanes);
      if (addend != nullptr) sum += _mm512_loadu_ps(addend + i * addend_stride + v * kLanes);
      _mm512_storeu_ps(c + i * stride + v * kLanes,
                       _mm512_maskz_min_ps(-1, high, _mm512_maskz_max_ps(-1, low, sum + bias[v])));
    }
  }
  if (!IsClampOrNone(task.activation)) Tiles().activate(c, rows, stride, kAcross * kLanes, task.activation, task.alpha);
}

// Registers 0 to 3 hold sums, 4 and 5 rows of a, and 6 and 7 columns of b. It fetches `lines` cache lines at each step.
template <int kDown, int kAcross>
TFMINI_BF16 inline void SumTiles(const PanelTask& task, int64_t row, int64_t step, int64_t lines, uintptr_t& upcoming,
                                 float* sums) {
  constexpr int64_t kWidth = kAcross * kLanes;
  constexpr int64_t kSumBytes = 2 * kLanes * sizeof(float);
  const int64_t a_bytes = task.a_stride * sizeof(float);
  const float* b = task.b;
  _tile_zero(0);
  if constexpr (kAcross > 1) _tile_zero(1);
  if constexpr (kDown > 1) _tile_zero(2);
  if constexpr (kDown > 1 && kAcross > 1) _tile_zero(3);
  for (int64_t segment = 0; segment < task.segments; ++segment) {
    const float* a = task.a + row * task.a_stride + segment * task.segment_stride;
    for (const float* const end = a + task.depth; a < end; a += step, b += step * kWidth) {
      _tile_loadd(4, a, a_bytes);
      _tile_loadd(6, b, kWidth * sizeof(float));
      _tile_dpbf16ps(0, 4, 6);
      if constexpr (kAcross > 1) {
        _tile_loadd(7, b + kLanes, kWidth * sizeof(float));
        _tile_dpbf16ps(1, 4, 7);
      }
      if constexpr (kDown > 1) {
        _tile_loadd(5, a + kTileRows * task.a_stride, a_bytes);
        _tile_dpbf16ps(2, 5, 6);
        if constexpr (kAcross > 1) _tile_dpbf16ps(3, 5, 7);
      }
      for (int64_t i = 0; i < lines; ++i, upcoming += kLineFloats * sizeof(float)) {
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      }
    }
  }
  _tile_stored(0, sums, kSumBytes);
  if constexpr (kAcross > 1) _tile_stored(1, sums + kLanes, kSumBytes);
  if constexpr (kDown > 1) _tile_stored(2, sums + kTileRows * 2 * kLanes, kSumBytes);
  if constexpr (kDown > 1 && kAcross > 1) _tile_stored(3, sums + kTileRows * 2 * kLanes + kLanes, kSumBytes);
}

template <int kAcross>
TFMINI_BF16 void MultiplyPanel(const PanelTask& task) {
  alignas(64) float sums[2 * kTileRows * 2 * kLanes];
  const auto passes = static_cast<uint32_t>(task.rows + 2 * kTileRows - 1) / (2 * kTileRows);
  const int64_t step = WordsPerStep(task.depth);
  const int64_t lines = task.segments > 1 ? 0 : (kAcross * kTileRows + passes - 1) / passes;
  uintptr_t upcoming = task.upcoming;
  for (int64_t row = 0; row < task.rows; row += 2 * kTileRows) {
    const int64_t rows = std::min(2 * kTileRows, task.rows - row);
    if (rows > kTileRows) {
      SumTiles<2, kAcross>(task, row, step, lines, upcoming, sums);
    } else {
      SumTiles<1, kAcross>(task, row, step, lines, upcoming, sums);
    }
    StoreSums<kAcross>(task, row, rows, sums);
  }
}

void MultiplyOnAmx(const PanelTask& task, int64_t vectors) {
  constexpr int64_t kFewRows = 2;  // For these, the vector units keep up with the memory.
  if (task.rows <= kFewRows) return Tiles().multiply_pairs(task, vectors);
  vectors == 1 ? MultiplyPanel<1>(task) : MultiplyPanel<2>(task);
}

TFMINI_BF16 void ConfigureTiles(int64_t words) {
  struct alignas(64) Configuration {
    uint8_t palette = 1;
    uint8_t reserved[15] = {};
    uint16_t row_bytes[16] = {64, 64, 64, 64, 0, 0, 64, 64};
    uint8_t rows[16] = {16, 16, 16, 16, 16, 16};
  };
  Configuration configuration;
  configuration.row_bytes[4] = configuration.row_bytes[5] = words * sizeof(float);
  configuration.rows[6] = configuration.rows[7] = words;
  // GCC's intrinsic claims to read only the first bytes.
  asm volatile("ldtilecfg %0" : : "m"(configuration) : "memory");
}

TFMINI_BF16 void ReleaseTiles() { _tile_release(); }

bool MayUseAmx() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  constexpr unsigned kBFloat16AndTiles = 1U << 22 | 1U << 24;
  unsigned registers[4] = {};
  return __get_cpuid_count(7, 0, registers, registers + 1, registers + 2, registers + 3) != 0 &&
         (registers[3] & kBFloat16AndTiles) == kBFloat16AndTiles &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace

const BFloat16Kernels* BFloat16KernelsOfProcessor() {
  if (Tiles().multiply_pairs == nullptr || !__builtin_cpu_supports("avx512bf16")) return nullptr;
  static const BFloat16Kernels kernels = [] {
    BFloat16Kernels made = {MayUseAmx(), Tiles(), RoundRows, RoundRowsExactly, PairRows};
    made.tiles.multiply = made.has_amx ? MultiplyOnAmx : made.tiles.multiply_pairs;
    if (made.has_amx) made.tiles.tile_rows = kTileRows;
    return made;
  }();
  return &kernels;
}

ScopedTileRegisters::ScopedTileRegisters(const BFloat16Kernels* kernels, int64_t depth)
    : is_held_(kernels != nullptr && kernels->has_amx) {
  if (is_held_) ConfigureTiles(WordsPerStep(depth));
}

ScopedTileRegisters::~ScopedTileRegisters() {
  if (is_held_) ReleaseTiles();
}

}  // namespace tfmini::tuned

#else

namespace tfmini::tuned {

const BFloat16Kernels* BFloat16KernelsOfProcessor() { return nullptr; }
ScopedTileRegisters::ScopedTileRegisters(const BFloat16Kernels* /*kernels*/, int64_t /*depth*/) : is_held_(false) {}
ScopedTileRegisters::~ScopedTileRegisters() = default;

}  // namespace tfmini::tuned

#endif

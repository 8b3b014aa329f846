// A block takes 64 queries of one head through the keys in tiles of 64, with a running maximum and sum for the softmax.
// A warp keeps the scores of its 16 queries in the registers where the tensor cores leave them, and want the weights.
// Where such blocks would leave the card idle, a block takes 16 queries, and its warps take turns at the tiles.
#include <algorithm>

#include "kernels/gpu/cuda/attention.h"
#include "kernels/gpu/cuda/attention_place.cuh"
#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/cuda/floats.cuh"
#include "kernels/gpu/cuda/shared_memory.cuh"

namespace tfmini::gpu {
namespace {

using Masking = AttentionLayout::Masking;

constexpr int kThreads = 128;
constexpr int kTile = 64;
constexpr int kWidest = 128;

// The padding puts neighbouring rows on different banks.
template <int kDepth>
constexpr int kRowBytes = 2 * kDepth + 16;
template <bool kSplitsKeys>
constexpr int kQueries = kSplitsKeys ? 16 : kTile;
// The queries, and tiles of keys and values: the current and the next, or those of each warp.
template <int kDepth, bool kSplitsKeys>
constexpr int kSharedBytes = (kQueries<kSplitsKeys> + (kSplitsKeys ? 8 : 4) * kTile) * (kRowBytes<kDepth>);

#if __CUDA_ARCH__ >= 800

// Of each group of 8 columns, lane l holds the pair l % 4 in row l / 4 and then in row l / 4 + 8.
template <int kColumns>
using Sums = float[kColumns / 8][4];

template <int kGroups, class Visit>
__device__ void ForEach(float (&sums)[kGroups][4], Visit visit) {
#pragma unroll
  for (int i = 0; i < 4 * kGroups; ++i) visit(sums[i / 4][i % 4], i % 4 / 2, i / 4 * 8 + i % 2);
}

// By the block or by one warp, with zeros beyond the matrix.
template <int kDepth, int kRows, int kLoaders>
__device__ void LoadTile(uint32_t to, const uint16_t* matrix, uint32_t row_step, int first_row, int rows, int columns) {
  constexpr int kLanesAcross = kDepth / 8;
  const int column = threadIdx.x % kLanesAcross * 8;
#pragma unroll
  for (int i = 0; i < kRows; i += kLoaders / kLanesAcross) {
    const int row = i + threadIdx.x % kLoaders / kLanesAcross;
    if (kRows < kLoaders / kLanesAcross && row >= kRows) break;
    const bool inside = first_row + row < rows && column < columns;
    CopyQuad(to + row * kRowBytes<kDepth> + 2 * column, matrix + (inside ? (first_row + row) * row_step + column : 0),
             inside);
  }
}

// Four matrices of 8 by 8. Each lane names one row.
template <bool kTransposed>
__device__ void ReadMatrices(uint32_t (&words)[4], uint32_t row) {
#define TFMINI_READ(form)                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])           \
               : "r"(row)                                                                 \
               : "memory")
  if constexpr (kTransposed) {
    TFMINI_READ(".trans");
  } else {
    TFMINI_READ("");
  }
#undef TFMINI_READ
}

// Adds a product of 16 by 16 matrices to two groups of sums.
template <Element kType>
__device__ void AddProduct(float (*sums)[4], const uint32_t (&a)[4], const uint32_t (&b)[4]) {
#define TFMINI_MULTIPLY(types)                                                 \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." types                           \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"   \
      : "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3]) \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * i]), "r"(b[2 * i + 1]))
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    if constexpr (kType == Element::kFloat16) {
      TFMINI_MULTIPLY("f16.f16");
    } else {
      TFMINI_MULTIPLY("bf16.bf16");
    }
  }
#undef TFMINI_MULTIPLY
}

template <class Combine>
__device__ float AcrossQuery(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(0xffffffff, value, 1));
  return combine(value, __shfl_xor_sync(0xffffffff, value, 2));
}

// One tile's scores, of which this thread's first is that of `query` and `key`.
struct Scores {
  // Beyond the last query or key, it repeats that one's.
  __device__ void Mask(const AttentionLaunch& launch, int number, const AttentionPlace& place) {
    const AttentionLayout& layout = launch.layout;
    const AttentionLayout::Mask& mask = layout.masks[number];
    uint32_t rows[2];
    for (int i = 0; i < 2; ++i) {
      rows[i] = place.StartOf(mask.values) +
                min(query + 8 * i, static_cast<int>(layout.queries) - 1) * static_cast<uint32_t>(mask.values.row_step);
    }
    const auto at = [&](int row, int column) {
      return rows[row] +
             min(key + column, static_cast<int>(layout.keys) - 1) * static_cast<uint32_t>(mask.values.column_step);
    };
    const auto* const floats = static_cast<const float*>(launch.masks[number]);
    if (mask.masking >= Masking::kKeep) {
      ForEach(values, [&](float& score, int row, int column) {
        if ((static_cast<const uint8_t*>(launch.masks[number])[at(row, column)] != 0) ==
            (mask.masking == Masking::kKeep))
          return;
        score = mask.otherwise;
        kept[row] &= ~(1U << (column / 4 + column % 2));
      });
    } else if (mask.masking == Masking::kDivide) {
      ForEach(values, [&](float& score, int row, int column) { score = __fdividef(score, floats[at(row, column)]); });
    } else if (mask.masking == Masking::kMultiply) {
      ForEach(values, [&](float& score, int row, int column) { score *= floats[at(row, column)]; });
    } else {
      const float sign = mask.masking == Masking::kAdd ? 1 : -1;
      ForEach(values, [&](float& score, int row, int column) { score += sign * floats[at(row, column)]; });
    }
  }

  __device__ void SetFrom(int keys, float value) {
    ForEach(values, [&](float& score, int /*row*/, int column) { score = key + column < keys ? score : value; });
  }

  int query;
  int key;
  Sums<kTile> values = {};
  uint32_t kept[2] = {};  // For each row, a bit for each score that no mask has replaced after the softmax.
};

template <int kDepth>
struct Results {
  // Turns the scores into weights.
  __device__ void Exponentiate(Scores& scores) {
    float tops[2] = {peaks[0], peaks[1]};
    ForEach(scores.values, [&](float score, int row, int /*column*/) { tops[row] = fmaxf(tops[row], score); });
    float fadings[2];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const float peak = AcrossQuery(tops[row], [](float a, float b) { return fmaxf(a, b); });
      tops[row] = peak == -INFINITY ? 0 : peak;  // A later tile may have keys that are not masked.
      fadings[row] = peak == peaks[row] ? 1 : Exp(peaks[row] - tops[row]);  // Both may be infinite.
      peaks[row] = peak;
      weights[row] *= fadings[row];
      scores.kept[row] = 0xffff;
    }
    ForEach(scores.values,
            [&](float& score, int row, int /*column*/) { weights[row] += score = Exp(score - tops[row]); });
    ForEach(values, [&](float& value, int row, int /*column*/) { value *= fadings[row]; });
  }

  // Takes in the same lane's results for other keys.
  __device__ void Merge(const Results& other) {
    float own_shares[2];
    float other_shares[2];
    for (int row = 0; row < 2; ++row) {
      const float peak = fmaxf(peaks[row], other.peaks[row]);
      own_shares[row] = peaks[row] == peak ? 1 : Exp(peaks[row] - peak);
      other_shares[row] = other.peaks[row] == peak ? 1 : Exp(other.peaks[row] - peak);
      peaks[row] = peak;
      weights[row] = weights[row] * own_shares[row] + other.weights[row] * other_shares[row];
      kept[row] |= other.kept[row];
    }
    ForEach(values, [&](float& value, int row, int column) {
      value = value * own_shares[row] + other.values[column / 8][2 * row + column % 2] * other_shares[row];
    });
  }

  __device__ static float Exp(float x) {
    x *= 1.44269504F;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }

  __device__ void Store(const AttentionLaunch& launch, uint32_t start, int query) {
    const AttentionLayout& layout = launch.layout;
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const auto plus = [](float a, float b) { return a + b; };
      const float total = AcrossQuery(weights[row], plus);
      // Where masks have replaced every weight with 0, the softmax counts for nothing, even if it is NaN.
      const float factor = layout.output_scale / (AcrossQuery(kept[row] != 0 ? 1 : 0, plus) > 0 ? total : 1);
      if (query + 8 * row >= layout.queries) continue;
      const uint32_t first =
          start + (query + 8 * row) * static_cast<uint32_t>(layout.output.row_step) + threadIdx.x % 4 * 2;
#pragma unroll
      for (int group = 0; group < kDepth / 8; ++group) {
        if (8 * group < layout.width)
          Write<2>(launch.output, first + 8 * group,
                   {{values[group][2 * row] * factor, values[group][2 * row + 1] * factor}});
      }
    }
  }

  float peaks[2] = {-INFINITY, -INFINITY};
  float weights[2] = {};
  uint32_t kept[2] = {};
  Sums<kDepth> values = {};
};

// Adds one tile of keys, whose values follow them, to the results of a warp's queries.
template <Element kType, int kDepth>
__device__ void AddTile(const AttentionLaunch& launch, const AttentionPlace& place, int query, uint32_t query_rows,
                        int first_key, uint32_t key_rows, Results<kDepth>& results) {
  constexpr int kPitch = kRowBytes<kDepth>;
  const AttentionLayout& layout = launch.layout;
  const auto keys = static_cast<int>(layout.keys);
  const int lane = threadIdx.x % 32;
  Scores scores = {query, first_key + lane % 4 * 2};
  uint32_t a[4];
  uint32_t b[4];
#pragma unroll
  for (int d = 0; d < kDepth; d += 16) {
    ReadMatrices<false>(a, query_rows + (lane % 16) * kPitch + 2 * (d + lane / 16 * 8));
#pragma unroll
    for (int key = 0; key < kTile; key += 16) {
      if (first_key + key >= keys) break;
      ReadMatrices<false>(b, key_rows + (key + lane % 8 + lane / 16 * 8) * kPitch + 2 * (d + lane / 8 % 2 * 8));
      AddProduct<kType>(scores.values + key / 8, a, b);
    }
  }
  ForEach(scores.values, [&](float& score, int /*row*/, int /*column*/) { score *= layout.score_scale; });
  const bool is_partial = first_key + kTile > keys;
#pragma unroll 1
  for (int i = 0;; ++i) {
    if (i == layout.score_masks) {
      if (is_partial) scores.SetFrom(keys, -INFINITY);
      results.Exponentiate(scores);
    }
    if (i == layout.mask_count) break;
    scores.Mask(launch, i, place);
  }
  if (is_partial) scores.SetFrom(keys, 0);
  for (int row = 0; row < 2; ++row) results.kept[row] |= scores.kept[row];
#pragma unroll
  for (int key = 0; key < kTile; key += 16) {
    if (first_key + key >= keys) break;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float* const pair = &scores.values[key / 8 + i / 2][i % 2 * 2];
      a[i] = Paired(kType, pair[0], pair[1]);
    }
#pragma unroll
    for (int d = 0; d < kDepth; d += 16) {
      ReadMatrices<true>(b, key_rows + kTile * kPitch + (key + lane % 16) * kPitch + 2 * (d + lane / 16 * 8));
      AddProduct<kType>(results.values + d / 8, a, b);
    }
  }
}

#endif

template <Element kType, int kDepth, bool kSplitsKeys>
__global__ void __launch_bounds__(kThreads, kDepth < kWidest && !kSplitsKeys ? 4 : 2)
    AttendByTiles(const __grid_constant__ AttentionLaunch launch, uint32_t query_tiles) {
#if __CUDA_ARCH__ >= 800
  constexpr int kPitch = kRowBytes<kDepth>;
  constexpr int kLoaders = kSplitsKeys ? 32 : kThreads;
  extern __shared__ __align__(16) char shared[];
  const uint32_t query_rows = __cvta_generic_to_shared(shared);
  const auto key_rows = [&](int first_key) {
    return query_rows + (kQueries<kSplitsKeys> + first_key / kTile % (kSplitsKeys ? 4 : 2) * 2 * kTile) * kPitch;
  };

  const AttentionLayout& layout = launch.layout;
  const AttentionPlace place(layout, blockIdx.x / query_tiles);
  const auto keys = static_cast<int>(layout.keys);
  const int first_query = blockIdx.x % query_tiles * kQueries<kSplitsKeys>;
  const int warp = threadIdx.x / 32;
  const int own_row = kSplitsKeys ? 0 : warp * 16;
  const int query = first_query + own_row + threadIdx.x % 32 / 4;
  const auto* const query_matrix = static_cast<const uint16_t*>(launch.query) + place.StartOf(layout.query);
  const auto* const key_matrix = static_cast<const uint16_t*>(launch.key) + place.StartOf(layout.key);
  const auto* const value_matrix = static_cast<const uint16_t*>(launch.value) + place.StartOf(layout.value);
  const auto load_keys = [&](int first) {
    if (first < keys) {
      LoadTile<kDepth, kTile, kLoaders>(key_rows(first), key_matrix, layout.key.row_step, first, keys, layout.depth);
      LoadTile<kDepth, kTile, kLoaders>(key_rows(first) + kTile * kPitch, value_matrix, layout.value.row_step, first,
                                        keys, layout.width);
    }
    EndCopyGroup();
  };
  AwaitInputs();
  LoadTile<kDepth, kQueries<kSplitsKeys>, kThreads>(query_rows, query_matrix, layout.query.row_step, first_query,
                                                    layout.queries, layout.depth);
  if (!kSplitsKeys) load_keys(0);

  Results<kDepth> results;
  for (int round = 0; round < keys; round += kSplitsKeys ? 4 * kTile : kTile) {
    const int first_key = round + (kSplitsKeys ? warp * kTile : 0);
    __syncthreads();
    load_keys(kSplitsKeys ? first_key : first_key + kTile);
    AwaitCopyGroups<kSplitsKeys ? 0 : 1>();
    __syncthreads();
    if (first_key >= keys || first_query + own_row >= layout.queries) continue;
    AddTile<kType>(launch, place, query, query_rows + own_row * kPitch, first_key, key_rows(first_key), results);
  }
  if constexpr (kSplitsKeys) {
    auto* const all = reinterpret_cast<Results<kDepth>*>(shared);
    __syncthreads();
    all[threadIdx.x] = results;
    __syncthreads();
    if (warp > 0) return;
#pragma unroll 1
    for (int other = threadIdx.x + 32; other < kThreads; other += 32) results.Merge(all[other]);
  }
  results.Store(launch, place.StartOf(layout.output), query);
#endif
}

template <int kDepth, bool kSplitsKeys>
cudaError_t Launch(cudaStream_t stream, Element type, const AttentionLaunch& launch) {
  constexpr int kBytes = kSharedBytes<kDepth, kSplitsKeys>;
  const auto kernel = type == Element::kFloat16 ? AttendByTiles<Element::kFloat16, kDepth, kSplitsKeys>
                                                : AttendByTiles<Element::kBFloat16, kDepth, kSplitsKeys>;
  const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes);
  if (status != cudaSuccess) return status;
  const auto query_tiles =
      static_cast<uint32_t>((launch.layout.queries + kQueries<kSplitsKeys> - 1) / kQueries<kSplitsKeys>);
  return LaunchEarly(stream, kernel, {static_cast<uint32_t>(launch.layout.matrices) * query_tiles, kThreads, kBytes},
                     launch, query_tiles);
}

}  // namespace

bool SuitsTensorCores(const AttentionLayout& layout) {
  cudaFuncAttributes built = {};
  return std::max(layout.depth, layout.width) <= kWidest && HasVectors(layout.query, layout.depth, 8) &&
         HasVectors(layout.key, layout.depth, 8) && HasVectors(layout.value, layout.width, 8) &&
         HasVectors(layout.output, layout.width, 2) &&
         cudaFuncGetAttributes(&built, AttendByTiles<Element::kFloat16, 64, false>) == cudaSuccess &&
         built.ptxVersion >= 80;
}

cudaError_t LaunchHalfAttention(cudaStream_t stream, Element type, const AttentionLaunch& launch) {
  constexpr int64_t kFewQueries = 80 * kTile;
  const AttentionLayout& layout = launch.layout;
  const int64_t depth = std::max(layout.depth, layout.width);
  if (depth <= 64 && layout.keys > kTile && layout.matrices * layout.queries <= kFewQueries)
    return Launch<64, true>(stream, type, launch);
  return (depth <= 32   ? Launch<32, false>
          : depth <= 64 ? Launch<64, false>
                        : Launch<kWidest, false>)(stream, type, launch);
}

}  // namespace tfmini::gpu

// A block takes 16 queries of one head, and 64 columns of their result, through the keys in tiles of 128. It keeps a
// running maximum and sum for the softmax, and rescales the result so far whenever the maximum grows.
// So few queries to a block let a single short sequence occupy a whole card.
#include "kernels/gpu/cuda/attention.h"
#include "kernels/gpu/cuda/attention_place.cuh"
#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/floats.cuh"

namespace tfmini::gpu {
namespace {

using Masking = AttentionLayout::Masking;
using Operand = AttentionLayout::Operand;

constexpr int kWarp = 32;
constexpr int kThreads = 128;
constexpr int kOwnQueries = 4;  // Of a warp.
constexpr int kOwnKeys = 4;     // Of a thread.
constexpr int kQueries = kThreads / kWarp * kOwnQueries;
constexpr int kKeys = kWarp * kOwnKeys;
constexpr int kColumns = 64;
constexpr int kFoursInRow = kColumns / 4;
constexpr int kPadding = 4;  // Puts neighbouring rows on different banks.
constexpr unsigned kWholeWarp = 0xffffffff;

// kRows by kColumns of a matrix on their way to shared memory, with zeros beyond its ends.
template <int kRows, bool kVectors>
struct Tile {
  static constexpr int kRowsAtOnce = kThreads / kFoursInRow;

  __device__ void Load(const float* matrix, const Operand& operand, int first_row, int rows, int first_column,
                       int columns) {
    const int column = first_column + threadIdx.x % kFoursInRow * 4;
    const auto row_step = static_cast<uint32_t>(operand.row_step);
    const uint32_t column_step = kVectors ? 1 : static_cast<uint32_t>(operand.column_step);
#pragma unroll
    for (int i = 0; i < kRows / kRowsAtOnce; ++i) {
      const int row = first_row + i * kRowsAtOnce + threadIdx.x / kFoursInRow;
      const uint32_t at = row * row_step + column * column_step;
      if constexpr (kVectors) {
        fours[i] = row < rows && column < columns ? Four::At(matrix + at) : Four::Of(0);
      } else {
#pragma unroll
        for (int k = 0; k < 4; ++k)
          fours[i].lanes[k] = row < rows && column + k < columns ? matrix[at + k * column_step] : 0;
      }
    }
  }

  __device__ void Store(float (*to)[kColumns + kPadding]) const {
#pragma unroll
    for (int i = 0; i < kRows / kRowsAtOnce; ++i) {
      fours[i].StoreAt(&to[i * kRowsAtOnce + threadIdx.x / kFoursInRow][threadIdx.x % kFoursInRow * 4]);
    }
  }

  Four fours[kRows / kRowsAtOnce];
};

// A thread's scores are those of its warp's queries, and of every 32nd key from its own on.
using Scores = float[kOwnQueries][kOwnKeys];

template <class Visit>
__device__ void ForEachScore(Visit visit) {
#pragma unroll
  for (int q = 0; q < kOwnQueries; ++q) {
#pragma unroll
    for (int k = 0; k < kOwnKeys; ++k) visit(q, k);
  }
}

// Beyond the last query or key, it repeats that one's. Bools come as 0 and 1.
__device__ void LoadMask(const AttentionLaunch& launch, int number, const AttentionPlace& place, int query, int key,
                         Scores& values) {
  const AttentionLayout& layout = launch.layout;
  const Operand& operand = layout.masks[number].values;
  const uint32_t start = place.StartOf(operand);
  const auto at = [&](int q, int k) {
    return start + min(query + q, static_cast<int>(layout.queries) - 1) * static_cast<uint32_t>(operand.row_step) +
           min(key + k * kWarp, static_cast<int>(layout.keys) - 1) * static_cast<uint32_t>(operand.column_step);
  };
  if (layout.masks[number].masking >= Masking::kKeep) {
    ForEachScore([&](int q, int k) { values[q][k] = static_cast<const uint8_t*>(launch.masks[number])[at(q, k)]; });
  } else {
    ForEachScore([&](int q, int k) { values[q][k] = static_cast<const float*>(launch.masks[number])[at(q, k)]; });
  }
}

constexpr uint32_t kAllScores = (1U << kOwnQueries * kOwnKeys) - 1;
__device__ uint32_t BitOfScore(int q, int k) { return 1U << (q * kOwnKeys + k); }

// Clears the bits in `kept` of the scores that it replaces.
__device__ void ApplyMask(const AttentionLayout::Mask& mask, const Scores& values, Scores& scores, uint32_t& kept) {
  if (mask.masking <= Masking::kSubtract) {
    const float sign = mask.masking == Masking::kAdd ? 1 : -1;
    ForEachScore([&](int q, int k) { scores[q][k] += sign * values[q][k]; });
  } else if (mask.masking == Masking::kMultiply) {
    ForEachScore([&](int q, int k) { scores[q][k] *= values[q][k]; });
  } else if (mask.masking == Masking::kDivide) {
    ForEachScore([&](int q, int k) { scores[q][k] /= values[q][k]; });
  } else {
    ForEachScore([&](int q, int k) {
      if ((values[q][k] != 0) == (mask.masking == Masking::kKeep)) return;
      scores[q][k] = mask.otherwise;
      kept &= ~BitOfScore(q, k);
    });
  }
}

__device__ void AddProducts(const float (*queries)[kColumns + kPadding], const float (*keys)[kColumns + kPadding],
                            int depth, Scores& scores) {
#pragma unroll 4
  for (int d = 0; d < depth; d += 4) {
    Four query[kOwnQueries];
    Four key[kOwnKeys];
#pragma unroll
    for (int q = 0; q < kOwnQueries; ++q) query[q] = Four::At(&queries[q][d]);
#pragma unroll
    for (int k = 0; k < kOwnKeys; ++k) key[k] = Four::At(&keys[k * kWarp][d]);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      ForEachScore([&](int q, int k) { scores[q][k] += query[q].lanes[i] * key[k].lanes[i]; });
  }
}

// What a thread has summed so far: for its own keys, and for four columns and the keys of its half of the warp.
struct Sums {
  // Turns the scores into weights.
  __device__ void Exponentiate(Scores& scores) {
#pragma unroll
    for (int q = 0; q < kOwnQueries; ++q) {
      float peak = peaks[q];
#pragma unroll
      for (int k = 0; k < kOwnKeys; ++k) peak = fmaxf(peak, scores[q][k]);
#pragma unroll
      for (int half = kWarp / 2; half > 0; half /= 2) peak = fmaxf(peak, __shfl_xor_sync(kWholeWarp, peak, half));
      const float shift = peak == -INFINITY ? 0 : peak;  // A later tile may have keys that are not masked.
      const float fading = peak == peaks[q] ? 1 : expf(peaks[q] - shift);  // Both may be infinite.
      peaks[q] = peak;
      weights[q] *= fading;
#pragma unroll
      for (int k = 0; k < kOwnKeys; ++k) weights[q] += scores[q][k] = expf(scores[q][k] - shift);
#pragma unroll
      for (int c = 0; c < 4; ++c) results[q].lanes[c] *= fading;
    }
  }

  __device__ void AddValues(const float (*tile_weights)[kKeys + kPadding], const float (*values)[kColumns + kPadding],
                            int keys) {
    const int lane = threadIdx.x % kWarp;
#pragma unroll 4
    for (int key = lane / kFoursInRow * 4; key < keys; key += 8) {
      Four weight[kOwnQueries];
#pragma unroll
      for (int q = 0; q < kOwnQueries; ++q) weight[q] = Four::At(&tile_weights[q][key]);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Four value = Four::At(&values[key + k][lane % kFoursInRow * 4]);
        ForEachScore([&](int q, int c) { results[q].lanes[c] += weight[q].lanes[k] * value.lanes[c]; });
      }
    }
  }

  template <bool kVectors>
  __device__ void Store(const AttentionLayout& layout, float* matrix, int query, int first_column) {
    const int lane = threadIdx.x % kWarp;
    const int column = first_column + lane * 4;
#pragma unroll
    for (int q = 0; q < kOwnQueries; ++q) {
#pragma unroll
      for (int half = kWarp / 2; half > 0; half /= 2) weights[q] += __shfl_xor_sync(kWholeWarp, weights[q], half);
      // Where masks have replaced every weight with 0, the softmax counts for nothing, even if it is NaN.
      const bool has_weights = __any_sync(kWholeWarp, kept & (BitOfScore(q + 1, 0) - BitOfScore(q, 0)));
      const float factor = layout.output_scale / (has_weights ? weights[q] : 1);
#pragma unroll
      for (float& result : results[q].lanes)
        result = (result + __shfl_xor_sync(kWholeWarp, result, kFoursInRow)) * factor;
      if (lane >= kFoursInRow || query + q >= layout.queries || column >= layout.width) continue;
      float* row = matrix + (query + q) * layout.output.row_step;
      if constexpr (kVectors) {
        results[q].StoreAt(row + column);
      } else {
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          if (column + c < layout.width) row[(column + c) * layout.output.column_step] = results[q].lanes[c];
        }
      }
    }
  }

  float peaks[kOwnQueries] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  float weights[kOwnQueries] = {};
  Four results[kOwnQueries] = {};
  uint32_t kept = 0;  // The bits of the weights that, in some tile, no mask has replaced after the softmax.
};

template <bool kVectors>
__global__ void __launch_bounds__(kThreads)
    Attend(const __grid_constant__ AttentionLaunch launch, uint32_t query_tiles, uint32_t column_tiles) {
  __shared__ __align__(16) float query_rows[kQueries][kColumns + kPadding];
  __shared__ __align__(16) float key_rows[kKeys][kColumns + kPadding];  // The values take their turn.
  __shared__ __align__(16) float weight_rows[kQueries][kKeys + kPadding];

  const AttentionLayout& layout = launch.layout;
  const auto queries = static_cast<int>(layout.queries);
  const auto keys = static_cast<int>(layout.keys);
  const auto depth = static_cast<int>(layout.depth);
  const int first_query = blockIdx.x % query_tiles * kQueries;
  const int first_column = blockIdx.x / query_tiles % column_tiles * kColumns;
  const AttentionPlace place(layout, blockIdx.x / query_tiles / column_tiles);
  const auto matrix_of = [&](const void* data, const Operand& operand) {
    return static_cast<const float*>(data) + place.StartOf(operand);
  };
  const int lane = threadIdx.x % kWarp;
  const int own_row = threadIdx.x / kWarp * kOwnQueries;

  AwaitInputs();
  Sums sums;
  for (int first_key = 0; first_key < keys; first_key += kKeys) {
    Scores scores = {};
    Scores mask;
    Tile<kKeys, kVectors> tile;
    for (int d = 0; d < depth; d += kColumns) {
      Tile<kQueries, kVectors> query_tile;
      query_tile.Load(matrix_of(launch.query, layout.query), layout.query, first_query, queries, d, depth);
      tile.Load(matrix_of(launch.key, layout.key), layout.key, first_key, keys, d, depth);
      __syncthreads();
      query_tile.Store(query_rows);
      tile.Store(key_rows);
      __syncthreads();
      // These arrive while the scores are worked out.
      if (d + kColumns >= depth) {
        tile.Load(matrix_of(launch.value, layout.value), layout.value, first_key, keys, first_column,
                  static_cast<int>(layout.width));
        if (layout.mask_count > 0) LoadMask(launch, 0, place, first_query + own_row, first_key + lane, mask);
      }
      AddProducts(query_rows + own_row, key_rows + lane, min(kColumns, depth - d), scores);
    }
    __syncthreads();
    tile.Store(key_rows);

    const auto beyond_keys = [&](float value) {
      ForEachScore([&](int q, int k) { scores[q][k] = first_key + lane + k * kWarp < keys ? scores[q][k] : value; });
    };
    ForEachScore([&](int q, int k) { scores[q][k] *= layout.score_scale; });
    uint32_t kept = 0;
#pragma unroll 1
    for (int i = 0;; ++i) {
      if (i == layout.score_masks) {
        beyond_keys(-INFINITY);
        sums.Exponentiate(scores);
        kept = kAllScores;
      }
      if (i == layout.mask_count) break;
      if (i > 0) LoadMask(launch, i, place, first_query + own_row, first_key + lane, mask);
      ApplyMask(layout.masks[i], mask, scores, kept);
    }
    sums.kept |= kept;
    beyond_keys(0);
    ForEachScore([&](int q, int k) { weight_rows[own_row + q][lane + k * kWarp] = scores[q][k]; });
    __syncthreads();
    sums.AddValues(weight_rows + own_row, key_rows, min(kKeys, keys - first_key));
  }
  sums.Store<kVectors>(layout, static_cast<float*>(launch.output.data) + place.StartOf(layout.output),
                       first_query + own_row, first_column);
}

bool HoldsVectors(const void* data, const Operand& operand, int64_t columns) {
  return HasVectors(operand, columns, 4) && IsQuadAligned(data);
}

}  // namespace

cudaError_t LaunchAttention(cudaStream_t stream, const AttentionLaunch& launch) {
  const AttentionLayout& layout = launch.layout;
  const auto query_tiles = static_cast<uint32_t>((layout.queries + kQueries - 1) / kQueries);
  const auto column_tiles = static_cast<uint32_t>((layout.width + kColumns - 1) / kColumns);
  const bool vectors = HoldsVectors(launch.query, layout.query, layout.depth) &&
                       HoldsVectors(launch.key, layout.key, layout.depth) &&
                       HoldsVectors(launch.value, layout.value, layout.width) &&
                       HoldsVectors(launch.output.data, layout.output, layout.width);
  const Grid grid = {static_cast<uint32_t>(layout.matrices) * query_tiles * column_tiles, kThreads};
  return LaunchEarly(stream, vectors ? Attend<true> : Attend<false>, grid, launch, query_tiles, column_tiles);
}

}  // namespace tfmini::gpu

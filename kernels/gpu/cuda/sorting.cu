#include <cub/device/device_radix_sort.cuh>

#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/sorting.h"

namespace tfmini::gpu {
namespace {

__device__ uint32_t OrderedBits(Source x, uint32_t i) {
  constexpr uint32_t kSign = 1U << 31;
  if (x.type >= Element::kBool)
    return static_cast<uint32_t>(Load<int64_t>(x, i)) ^ (x.type == Element::kUInt32 ? 0 : kSign);
  const float value = Load<float>(x, i);
  const uint32_t bits = __float_as_uint(value);
  return isnan(value) ? ~0U : value < 0 ? ~bits : bits | kSign;
}

__global__ void RankKeys(RankedRows input, uint64_t* keys) {
  const uint32_t i = ThreadNumber();
  const uint64_t row = i / input.width;
  if (row < input.rows) keys[i] = (row << 32 | ~OrderedBits(input.values, i)) << input.column_bits | i % input.width;
}

template <class T>
__global__ void TakeFirst(RankedRows input, const uint64_t* sorted, uint32_t k, Target values, Target columns) {
  const uint32_t i = ThreadNumber();
  if (i >= input.rows * k) return;
  const uint32_t start = i / k * input.width;
  const uint32_t column = sorted[start + i % k] & ((uint64_t{1} << input.column_bits) - 1);
  Store<T>(values, i, Load<T>(input.values, start + column));
  Store<int64_t>(columns, i, column);
}

__global__ void ScatterKeys(const __grid_constant__ ScatterLayout layout, Source indices, uint64_t* keys,
                            FaultSink faults) {
  const uint32_t i = ThreadNumber();
  if (i >= layout.updates) return;
  uint64_t row = 0;
  for (int k = 0; k < layout.depth; ++k) {
    const int64_t index = Load<int64_t>(indices, i * layout.depth + k);
    row = row * layout.limits[k] + index;
    if (index >= 0 && index < layout.limits[k]) continue;
    if (layout.skips < (index < 0 ? ScatterLayout::Skips::kNegative : ScatterLayout::Skips::kAllBad))
      faults.Report(index, layout.limits[k]);
    row = layout.rows;
    break;
  }
  keys[i] = row << 32 | i;
}

template <class T>
__device__ T Combined(ScatterOp op, T old, T update) {
  if (op == ScatterOp::kUpdate) return update;
  if (op == ScatterOp::kLower) return update < old ? update : old;
  if (op == ScatterOp::kRaise) return old < update ? update : old;
  if (op == ScatterOp::kSubtract) return Minus(old, update);
  if (op == ScatterOp::kMultiply) return Times(old, update);
  return op == ScatterOp::kMin ? Smaller(old, update) : op == ScatterOp::kMax ? Larger(old, update) : Plus(old, update);
}

// The thread of a row's first update does all of them.
template <class T>
__global__ void Scatter(ScatterOp op, bool replaces, ScatterLayout layout, const uint64_t* sorted, Source updates,
                        Target y) {
  const uint32_t first = ThreadNumber() / layout.width;
  const uint32_t column = ThreadNumber() % layout.width;
  if (first >= layout.updates) return;
  const uint32_t row = sorted[first] >> 32;
  if (row == layout.rows || (first > 0 && sorted[first - 1] >> 32 == row)) return;
  const uint32_t at = row * layout.width + column;
  T value = Load<T>({y.data, y.type}, at);
  uint32_t next = first;
  for (; next < layout.updates && sorted[next] >> 32 == row; ++next) {
    const T update = Load<T>(updates, static_cast<uint32_t>(sorted[next]) * layout.width + column);
    value = replaces && next == first ? update : Combined(op, value, update);
  }
  Store<T>(y, at, op == ScatterOp::kAverage ? value / static_cast<T>(next - first) : value);
}

}  // namespace

cudaError_t LaunchSort(cudaStream_t stream, void* workspace, size_t& workspace_bytes, uint32_t count, int first_bit,
                       int end_bit, const uint64_t* keys, uint64_t* sorted) {
  return cub::DeviceRadixSort::SortKeys(workspace, workspace_bytes, keys, sorted, count, first_bit, end_bit, stream);
}

cudaError_t LaunchRankKeys(cudaStream_t stream, const RankedRows& input, uint64_t* keys) {
  RankKeys<<<BlocksFor(input.rows * input.width), kBlockThreads, 0, stream>>>(input, keys);
  return cudaGetLastError();
}

cudaError_t LaunchTakeFirst(cudaStream_t stream, const RankedRows& input, const uint64_t* sorted, uint32_t k,
                            Target values, Target columns) {
  return WithComputeType(values.type, [&](auto zero) {
    TakeFirst<decltype(zero)>
        <<<BlocksFor(input.rows * k), kBlockThreads, 0, stream>>>(input, sorted, k, values, columns);
  });
}

cudaError_t LaunchScatterKeys(cudaStream_t stream, const ScatterLayout& layout, Source indices, uint64_t* keys,
                              FaultSink faults) {
  ScatterKeys<<<BlocksFor(layout.updates), kBlockThreads, 0, stream>>>(layout, indices, keys, faults);
  return cudaGetLastError();
}

cudaError_t LaunchScatter(cudaStream_t stream, ScatterOp op, bool replaces, const ScatterLayout& layout,
                          const uint64_t* sorted, Source updates, Target y) {
  return WithComputeType(y.type, [&](auto zero) {
    Scatter<decltype(zero)><<<BlocksFor(layout.updates * layout.width), kBlockThreads, 0, stream>>>(
        op, replaces, layout, sorted, updates, y);
  });
}

}  // namespace tfmini::gpu

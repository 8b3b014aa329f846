#include "kernels/gpu/cuda/across_row.cuh"
#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/cuda/floats.cuh"
#include "kernels/gpu/cuda/layer_norm.h"

namespace tfmini::gpu {
namespace {

constexpr int kKept = 3;

// `lanes` threads share a row. Each asks for its first vectors of all three inputs at once and keeps them, so a row
// that needs no more waits for memory only once.
template <int kCount>
__global__ void __launch_bounds__(kBlockThreads) NormalizeRows(const LayerNormLaunch launch, uint32_t lanes) {
  using Vector = Floats<kCount>;
  const uint32_t row = ThreadNumber() / lanes;
  const uint32_t first = threadIdx.x % lanes * kCount;
  const uint32_t end = row < launch.rows ? launch.length : 0;
  const uint32_t step = lanes * kCount;
  const uint32_t start = row * launch.length;
  const auto fetch = [&](Source values, uint32_t i) {
    return values.data != nullptr ? Fetch<kCount>(values, i < launch.period ? i : i % launch.period) : Vector{};
  };
  AwaitInputs();
  Vector kept[kKept] = {};
  Vector gains[kKept];
  Vector offsets[kKept];
#pragma unroll
  for (int k = 0; k < kKept; ++k) {
    const uint32_t i = first + k * step;
    if (i >= end) break;
    kept[k] = Fetch<kCount>(launch.x, start + i);
    gains[k] = fetch(launch.gain, i);
    offsets[k] = fetch(launch.offset, i);
  }
  for (Vector& values : kept) values = Widened(launch.x.type, values);
  const auto total = [&](auto term) {
    float sum = 0;
    const auto add = [&](Vector values) {
      for (const float value : values.lanes) sum += term(value);
    };
#pragma unroll
    for (int k = 0; k < kKept; ++k) {
      if (first + k * step < end) add(kept[k]);
    }
    for (uint32_t i = first + kKept * step; i < end; i += step) add(Read<kCount>(launch.x, start + i));
    return AcrossRow<false>(sum, lanes);
  };

  const float mean = launch.centered ? total([](float value) { return value; }) / launch.length : 0;
  if (lanes > kWarpThreads) __syncthreads();
  const float variance = total([=](float value) { return (value - mean) * (value - mean); }) / launch.length;
  const float factor = 1 / sqrtf(variance + launch.epsilon);
  const auto write = [&](uint32_t i, Vector values, Vector gain, Vector offset) {
    gain = launch.gain.data != nullptr ? Widened(launch.gain.type, gain) : Vector::Of(1);
    offset = Widened(launch.offset.type, offset);
    for (int k = 0; k < kCount; ++k)
      values.lanes[k] = (values.lanes[k] - mean) * factor * gain.lanes[k] + offset.lanes[k];
    Write(launch.y, start + i, values);
  };
#pragma unroll
  for (int k = 0; k < kKept; ++k) {
    if (first + k * step < end) write(first + k * step, kept[k], gains[k], offsets[k]);
  }
  for (uint32_t i = first + kKept * step; i < end; i += step) {
    write(i, Read<kCount>(launch.x, start + i), fetch(launch.gain, i), fetch(launch.offset, i));
  }
}

}  // namespace

cudaError_t LaunchLayerNorm(cudaStream_t stream, const LayerNormLaunch& launch) {
  const uintptr_t addresses =
      AddressOf(launch.x.data) | AddressOf(launch.gain.data) | AddressOf(launch.offset.data) | AddressOf(launch.y.data);
  const bool vectors = launch.period % 4 == 0 && addresses % sizeof(Four) == 0;
  const uint32_t lanes = LanesFor((launch.length + 4 * kKept - 1) / (4 * kKept), kBlockThreads);
  return LaunchEarly(stream, vectors ? NormalizeRows<4> : NormalizeRows<1>,
                     {BlocksFor(uint64_t{launch.rows} * lanes), kBlockThreads}, launch, lanes);
}

}  // namespace tfmini::gpu

#include "kernels/gpu/cuda/across_row.cuh"
#include "kernels/gpu/cuda/floats.cuh"
#include "kernels/gpu/cuda/layer_norm.h"

namespace tfmini::gpu {
namespace {

// `lanes` threads share a row. Each asks for its first elements of all three inputs at once and keeps them, so a row
// that needs no more waits for memory only once.
template <int kCount>
__global__ void __launch_bounds__(kBlockThreads) NormalizeRows(const LayerNormLaunch launch, uint32_t lanes) {
  using Vector = Floats<kCount>;
  const uint32_t row = ThreadNumber() / lanes;
  const uint32_t first = threadIdx.x % lanes * kCount;
  const uint32_t end = row < launch.rows ? launch.length : 0;
  const uint32_t step = lanes * kCount;
  const float* x = launch.x + row * launch.length;
  const auto parameter = [&](const float* values, uint32_t i, float absent) {
    return values != nullptr && i < end ? Vector::At(values + i % launch.period) : Vector::Of(absent);
  };
  const Vector kept = first < end ? Vector::At(x + first) : Vector::Of(0);
  Vector gain = parameter(launch.gain, first, 1);
  Vector offset = parameter(launch.offset, first, 0);
  const auto total = [&](auto term) {
    float sum = 0;
    for (uint32_t i = first; i < end; i += step) {
      const Vector values = i == first ? kept : Vector::At(x + i);
      for (const float value : values.lanes) sum += term(value);
    }
    return AcrossRow<false>(sum, lanes);
  };

  const float mean = launch.centered ? total([](float value) { return value; }) / launch.length : 0;
  __syncthreads();
  const float variance = total([=](float value) { return (value - mean) * (value - mean); }) / launch.length;
  const float factor = 1 / sqrtf(variance + launch.epsilon);
  for (uint32_t i = first; i < end; i += step) {
    Vector values = i == first ? kept : Vector::At(x + i);
    for (int k = 0; k < kCount; ++k)
      values.lanes[k] = (values.lanes[k] - mean) * factor * gain.lanes[k] + offset.lanes[k];
    gain = parameter(launch.gain, i + step, 1);
    offset = parameter(launch.offset, i + step, 0);
    values.StoreAt(launch.y + row * launch.length + i);
  }
}

}  // namespace

cudaError_t LaunchLayerNorm(cudaStream_t stream, const LayerNormLaunch& launch) {
  const uintptr_t addresses =
      AddressOf(launch.x) | AddressOf(launch.gain) | AddressOf(launch.offset) | AddressOf(launch.y);
  const bool vectors = launch.period % 4 == 0 && addresses % sizeof(float4) == 0;
  const uint32_t lanes = LanesFor((launch.length + 3) / 4, kBlockThreads);
  const auto kernel = vectors ? NormalizeRows<4> : NormalizeRows<1>;
  kernel<<<BlocksFor(uint64_t{launch.rows} * lanes), kBlockThreads, 0, stream>>>(launch, lanes);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu

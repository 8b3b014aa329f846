#include "kernels/gpu/cuda/across_row.cuh"
#include "kernels/gpu/cuda/normalize.h"

namespace tfmini::gpu {
namespace {

template <class T>
__global__ void SoftmaxRows(bool logarithm, uint32_t rows, uint32_t channels, uint32_t lanes, Source x, Target y) {
  const uint32_t row = ThreadNumber() / lanes;
  const uint32_t begin = row * channels + threadIdx.x % lanes;
  const uint32_t end = row < rows ? (row + 1) * channels : 0;
  T greatest = -INFINITY;
  for (uint32_t i = begin; i < end; i += lanes) greatest = Larger(greatest, Load<T>(x, i));
  greatest = AcrossRow<true>(greatest, lanes);
  T sum = 0;
  for (uint32_t i = begin; i < end; i += lanes) sum += exp(Load<T>(x, i) - greatest);
  sum = AcrossRow<false>(sum, lanes);
  const T term = logarithm ? log(sum) : 1 / sum;
  for (uint32_t i = begin; i < end; i += lanes) {
    const T shifted = Load<T>(x, i) - greatest;
    Store<T>(y, i, logarithm ? shifted - term : exp(shifted) * term);
  }
}

__device__ float Normalized(const BatchNormParams& params, uint32_t c, float x) {
  return (x - params.mean[c]) * (rsqrtf(params.variance[c] + params.epsilon) * params.scale[c]) + params.offset[c];
}

__global__ void BatchNorm(BatchNormParams params, uint32_t count, uint32_t channels, Source x, Target y) {
  const uint32_t i = ThreadNumber();
  if (i < count) Store(y, i, Normalized(params, i % channels, Load<float>(x, i)));
}

__global__ void BatchNormVectors(BatchNormParams params, uint32_t count, uint32_t channels, const float4* x,
                                 float4* y) {
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  const uint32_t c = 4 * i % channels;
  const float4 v = x[i];
  y[i] = {Normalized(params, c, v.x), Normalized(params, c + 1, v.y), Normalized(params, c + 2, v.z),
          Normalized(params, c + 3, v.w)};
}

__global__ void RunningAverage(float factor, float correction, uint32_t channels, const float* previous,
                               const float* batch, float* y) {
  const uint32_t c = ThreadNumber();
  if (c >= channels) return;
  const float value = correction * batch[c];
  y[c] = factor == 1 ? value : (1 - factor) * previous[c] + factor * value;
}

__global__ void Lrn(LrnParams params, uint32_t count, uint32_t channels, Source x, Target y) {
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  const uint32_t c = i % channels;
  const uint32_t last = i + min(params.radius, channels - 1 - c);
  float sum = 0;
  for (uint32_t j = i - min(params.radius, c); j <= last; ++j) {
    const float value = Load<float>(x, j);
    sum += value * value;
  }
  Store(y, i, Load<float>(x, i) * powf(params.bias + params.alpha * sum, -params.beta));
}

}  // namespace

cudaError_t LaunchSoftmax(cudaStream_t stream, bool logarithm, uint32_t rows, uint32_t channels, Source x, Target y) {
  const uint32_t lanes = LanesFor((channels + 3) / 4, kBlockThreads);
  return WithFloatType(x.type, [&](auto zero) {
    SoftmaxRows<decltype(zero)>
        <<<BlocksFor(rows * lanes), kBlockThreads, 0, stream>>>(logarithm, rows, channels, lanes, x, y);
  });
}

cudaError_t LaunchBatchNorm(cudaStream_t stream, const BatchNormParams& params, uint32_t rows, uint32_t channels,
                            Source x, Target y) {
  const uint32_t count = rows * channels;
  const bool aligned = channels % 4 == 0 && (AddressOf(x.data) | AddressOf(y.data)) % sizeof(float4) == 0;
  if (aligned && x.type == Element::kFloat32) {
    BatchNormVectors<<<BlocksFor(count / 4), kBlockThreads, 0, stream>>>(
        params, count / 4, channels, static_cast<const float4*>(x.data), static_cast<float4*>(y.data));
  } else {
    BatchNorm<<<BlocksFor(count), kBlockThreads, 0, stream>>>(params, count, channels, x, y);
  }
  return cudaGetLastError();
}

cudaError_t LaunchRunningAverage(cudaStream_t stream, float factor, float correction, uint32_t channels,
                                 const float* previous, const float* batch, float* y) {
  RunningAverage<<<BlocksFor(channels), kBlockThreads, 0, stream>>>(factor, correction, channels, previous, batch, y);
  return cudaGetLastError();
}

cudaError_t LaunchLrn(cudaStream_t stream, const LrnParams& params, uint32_t rows, uint32_t channels, Source x,
                      Target y) {
  Lrn<<<BlocksFor(rows * channels), kBlockThreads, 0, stream>>>(params, rows * channels, channels, x, y);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu

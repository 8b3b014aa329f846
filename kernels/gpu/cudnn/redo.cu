#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cudnn/redo.h"

namespace tfmini::gpu {
namespace {

constexpr uint32_t kElementsEach = 8;

// The pixel that a tap brings to `pixel` of the result, or -1 for none.
__device__ int SourcePixel(const DirectConvolution& convolution, int pixel, int tap) {
  int source = 0;
  int pitch = 1;
  for (int i = 2; i >= 0; --i) {
    const DirectConvolution::Axis& axis = convolution.axes[i];
    const int result_length = convolution.transposed ? axis.input : axis.output;
    const int source_length = convolution.transposed ? axis.output : axis.input;
    const int shift = tap % axis.filter * axis.dilation - axis.pad;
    int at = pixel % result_length;
    if (convolution.transposed && (at - shift) % axis.stride != 0) return -1;
    at = convolution.transposed ? (at - shift) / axis.stride : at * axis.stride + shift;
    if (at < 0 || at >= source_length) return -1;
    source += at * pitch;
    pitch *= source_length;
    pixel /= result_length;
    tap /= axis.filter;
  }
  return source + pixel * pitch;
}

template <class T>
__device__ __noinline__ T Sum(const DirectConvolution& convolution, Source values, Source filter, uint32_t element) {
  const auto& [transposed, redoes_zeros, in_channels, out_channels, groups, axes] = convolution;
  const int taps = axes[0].filter * axes[1].filter * axes[2].filter;
  const int result_channels = transposed ? in_channels : out_channels;
  const int source_channels = transposed ? out_channels : in_channels;
  const int channel = element % result_channels;
  const int first = channel / (result_channels / groups) * (source_channels / groups);
  const int group_inputs = in_channels / groups;
  // As on the CPU, padding is a factor of zero in all but transposed and depthwise convolutions.
  const bool skips_padding = transposed || (groups > 1 && group_inputs == 1);
  T sum = 0;
  for (int tap = 0; tap < taps && !isnan(sum); ++tap) {
    const int pixel = SourcePixel(convolution, element / result_channels, tap);
    if (pixel < 0 && skips_padding) continue;
    for (int other = first; other < first + source_channels / groups; ++other) {
      const int weight =
          ((transposed ? other : channel) * taps + tap) * group_inputs + (transposed ? channel : other) % group_inputs;
      sum += (pixel < 0 ? 0 : Load<T>(values, pixel * source_channels + other)) * Load<T>(filter, weight);
    }
  }
  return sum;
}

template <class T>
__global__ void Redo(const __grid_constant__ DirectConvolution convolution, Source values, Source filter,
                     uint32_t count, Target result) {
  const auto element = [](uint32_t i) { return (blockIdx.x * kElementsEach + i) * kBlockThreads + threadIdx.x; };
  T sums[kElementsEach];
#pragma unroll
  for (uint32_t i = 0; i < kElementsEach; ++i)
    sums[i] = Load<T>({result.data, result.type}, min(element(i), count - 1));
#pragma unroll
  for (uint32_t i = 0; i < kElementsEach; ++i) {
    const bool is_doubtful = isnan(sums[i]) || (sums[i] == 0 && convolution.redoes_zeros);
    if (is_doubtful && element(i) < count) Store(result, element(i), Sum<T>(convolution, values, filter, element(i)));
  }
}

}  // namespace

cudaError_t LaunchRedo(cudaStream_t stream, const DirectConvolution& convolution, Source values, Source filter,
                       uint32_t count, Target result) {
  const uint32_t blocks = BlocksFor((count + kElementsEach - 1) / kElementsEach);
  return WithFloatType(result.type, [&](auto zero) {
    Redo<decltype(zero)><<<blocks, kBlockThreads, 0, stream>>>(convolution, values, filter, count, result);
  });
}

}  // namespace tfmini::gpu

#include <cfloat>

#include "kernels/gpu/products/divisor.cuh"
#include "kernels/gpu/products/early_launch.cuh"
#include "kernels/gpu/products/finish.cuh"
#include "kernels/gpu/products/sliding.h"

namespace tfmini::gpu {
namespace {

constexpr int kThreads = 128;
// From this many threads on, each takes a strip of outputs.
constexpr int kPlentyOfThreads = 1 << 15;

struct Arguments {
  Arguments(const Window& window, const float* input, const float* filter, const Finish& finish, int strip)
      : window(window),
        input(input),
        filter(filter),
        finish(finish),
        in_quads(HoldsQuads(input, window.in_channels) && HoldsQuads(finish, window.out_channels)),
        threads(window.batch * Strips(strip) * window.x.output * Quads()),
        quads(Quads()),
        width(window.x.output),
        strips(Strips(strip)),
        multiplier(window.out_channels / window.in_channels) {}

  int Quads() const { return (window.out_channels + 3) / 4; }
  int Strips(int strip) const { return (window.y.output + strip - 1) / strip; }

  Window window;
  const float* input;
  const float* filter;
  Finish finish;
  bool in_quads;
  int threads;
  Divisor quads;
  Divisor width;
  Divisor strips;
  Divisor multiplier;
};

// A thread's work: four channels of `strip` outputs that lie one below the other.
struct Place {
  __device__ Place(const Arguments& arguments, int strip) : window(arguments.window) {
    image = blockIdx.x * kThreads + threadIdx.x;
    exists = image < arguments.threads;
    channel = 4 * arguments.quads.Divide(image);
    x = arguments.width.Divide(image);
    y = strip * arguments.strips.Divide(image);
    top = y * window.y.stride - window.y.pad;
    left = x * window.x.stride - window.x.pad;
  }

  __device__ bool IsInside(int row, int column) const {
    return row >= 0 && row < window.y.input && column >= 0 && column < window.x.input;
  }
  __device__ int InputPixel(int row, int column) const {
    return ((image * window.y.input + row) * window.x.input + column) * window.in_channels;
  }
  __device__ int Output(int below = 0) const {
    return ((image * window.y.output + y + below) * window.x.output + x) * window.out_channels + channel;
  }

  const Window& window;
  bool exists;
  int image;
  int y;
  int x;
  int channel;
  int top;
  int left;
};

__device__ float4 MultiplyAdd(float4 a, float4 b, float4 c) {
  return {fmaf(a.x, b.x, c.x), fmaf(a.y, b.y, c.y), fmaf(a.z, b.z, c.z), fmaf(a.w, b.w, c.w)};
}

__device__ void Store(const Finish& finish, const Quad& quad, int offset, float4 biased) {
  quad.Store(finish.output + offset, Activate(finish, biased + quad.LoadIfGiven(finish.residual, offset)));
}

__global__ void __launch_bounds__(kThreads) Depthwise(const __grid_constant__ Arguments arguments) {
  const Window& window = arguments.window;
  const Place place(arguments, 1);
  AwaitInputs();
  if (!place.exists) return;
  const Quad quad = {arguments.in_quads, window.out_channels - place.channel};
  const bool multiplies = window.in_channels != window.out_channels;
  int sources[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    sources[i] = min(place.channel + i, window.out_channels - 1);
    arguments.multiplier.Divide(sources[i]);
  }
  float4 sum = {};
  for (int i = 0; i < window.y.filter; ++i) {
    for (int j = 0; j < window.x.filter; ++j) {
      const int row = place.top + i * window.y.dilation;
      const int column = place.left + j * window.x.dilation;
      if (!place.IsInside(row, column)) continue;
      const float* pixel = arguments.input + place.InputPixel(row, column);
      const float4 x = multiplies ? float4{pixel[sources[0]], pixel[sources[1]], pixel[sources[2]], pixel[sources[3]]}
                                  : quad.Load(pixel + place.channel);
      const int tap = i * window.x.filter + j;
      sum = MultiplyAdd(x, quad.Load(arguments.filter + tap * window.out_channels + place.channel), sum);
    }
  }
  Store(arguments.finish, quad, place.Output(), sum + quad.LoadIfGiven(arguments.finish.bias, place.channel));
}

// For a square filter with no dilation or multiplier, on whole quads. The weights are fetched before the inputs are
// ready, and the outputs of a strip share the rows that they read.
template <int kSize, int kStride, int kStrip>
__global__ void __launch_bounds__(kThreads) SquareDepthwise(const __grid_constant__ Arguments arguments) {
  constexpr Quad kQuad = {true, 4};
  const Window& window = arguments.window;
  const Place place(arguments, kStrip);
  float4 weights[kSize * kSize];
#pragma unroll
  for (int tap = 0; tap < kSize * kSize; ++tap) {
    weights[tap] = kQuad.Load(arguments.filter + tap * window.out_channels + place.channel);
  }
  const Finish& finish = arguments.finish;
  if (place.image == 0 && place.x == 0 && place.y == 0) PrefetchBias(finish, place.channel);
  AwaitInputs();
  if (!place.exists) return;

  const float4 bias = kQuad.LoadIfGiven(finish.bias, place.channel);
  float4 sums[kStrip] = {};
#pragma unroll
  for (int i = 0; i < (kStrip - 1) * kStride + kSize; ++i) {
#pragma unroll
    for (int j = 0; j < kSize; ++j) {
      float4 x = {};
      if (place.IsInside(place.top + i, place.left + j)) {
        x = kQuad.Load(arguments.input + place.InputPixel(place.top + i, place.left + j) + place.channel);
      }
#pragma unroll
      for (int below = 0; below < kStrip; ++below) {
        const int tap_row = i - below * kStride;
        if (tap_row >= 0 && tap_row < kSize) sums[below] = MultiplyAdd(x, weights[tap_row * kSize + j], sums[below]);
      }
    }
  }
#pragma unroll
  for (int below = 0; below < kStrip; ++below) {
    if (place.y + below < window.y.output) Store(finish, kQuad, place.Output(below), sums[below] + bias);
  }
}

// As on the CPU, a NaN is never the maximum.
template <Pooling kPooling>
__global__ void __launch_bounds__(kThreads) Pool(const __grid_constant__ Arguments arguments) {
  const Window& window = arguments.window;
  const Place place(arguments, 1);
  AwaitInputs();
  if (!place.exists) return;
  const Quad quad = {arguments.in_quads, window.out_channels - place.channel};
  const int top = max(place.top, 0);
  const int left = max(place.left, 0);
  const int height = max(min(place.top + window.y.filter, window.y.input) - top, 0);
  const int width = max(min(place.left + window.x.filter, window.x.input) - left, 0);
  constexpr float kInitial = kPooling == Pooling::kMax ? -FLT_MAX : 0;
  float4 y = {kInitial, kInitial, kInitial, kInitial};
  // Loads go in batches, so that their waits overlap.
  constexpr int kBatch = 9;
  for (int row = 0, column = 0; row < height && width > 0;) {
    float4 batch[kBatch];
#pragma unroll
    for (float4& x : batch) {
      x = {kInitial, kInitial, kInitial, kInitial};
      if (row < height) x = quad.Load(arguments.input + place.InputPixel(top + row, left + column) + place.channel);
      if (++column == width) column = 0, ++row;
    }
#pragma unroll
    for (const float4& x : batch) {
      y = kPooling == Pooling::kMax ? float4{fmaxf(y.x, x.x), fmaxf(y.y, x.y), fmaxf(y.z, x.z), fmaxf(y.w, x.w)}
                                    : y + x;
    }
  }
  const auto count = static_cast<float>(height * width);
  if (kPooling == Pooling::kAverage) y = {y.x / count, y.y / count, y.z / count, y.w / count};
  quad.Store(arguments.finish.output + place.Output(), y);
}

cudaError_t Launch(cudaStream_t stream, void (*kernel)(Arguments), const Arguments& arguments) {
  return LaunchEarly(stream, kernel, {dim3((arguments.threads + kThreads - 1) / kThreads), kThreads}, arguments);
}

template <int kSize>
cudaError_t LaunchSquare(cudaStream_t stream, const Arguments& single) {
  constexpr int kStrip = kSize - 1;
  const int stride = single.window.y.stride;
  if (single.threads < kPlentyOfThreads || stride > 2) return Launch(stream, SquareDepthwise<kSize, 1, 1>, single);
  return Launch(stream, stride == 1 ? SquareDepthwise<kSize, 1, kStrip> : SquareDepthwise<kSize, 2, kStrip>,
                {single.window, single.input, single.filter, single.finish, kStrip});
}

}  // namespace

cudaError_t LaunchDepthwise(cudaStream_t stream, const Window& window, const float* input, const float* filter,
                            const Finish& finish) {
  const Arguments single(window, input, filter, finish, 1);
  const bool is_square = single.in_quads && window.in_channels == window.out_channels &&
                         window.x.filter == window.y.filter && window.y.dilation == 1 && window.x.dilation == 1;
  if (is_square && window.x.filter == 3) return LaunchSquare<3>(stream, single);
  if (is_square && window.x.filter == 5) return LaunchSquare<5>(stream, single);
  return Launch(stream, Depthwise, single);
}

cudaError_t LaunchPooling(cudaStream_t stream, Pooling pooling, const Window& window, const float* input,
                          float* output) {
  return Launch(stream, pooling == Pooling::kMax ? Pool<Pooling::kMax> : Pool<Pooling::kAverage>,
                {window, input, nullptr, {output}, 1});
}

}  // namespace tfmini::gpu

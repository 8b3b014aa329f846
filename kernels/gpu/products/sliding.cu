#include <cfloat>

#include "kernels/gpu/cuda/divisor.h"
#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/products/finish.cuh"
#include "kernels/gpu/products/sliding.h"

namespace tfmini::gpu {
namespace {

constexpr int kThreads = 128;
// From this many threads on, each takes a patch of outputs.
constexpr int kPlentyOfThreads = 1 << 14;

// The outputs of one thread.
struct Patch {
  int rows = 1;
  int columns = 1;
  int channels = 4;
};

struct Arguments {
  Arguments(const Window& window, Source input, const float* filter, const Finish& finish, Patch patch = {})
      : window(window),
        input(input),
        filter(filter),
        finish(finish),
        in_quads(HoldsQuads(input.data, window.in_channels) && HoldsQuads(finish, window.out_channels)),
        threads(window.batch * PiecesOf(window.y.output, patch.rows) * PiecesOf(window.x.output, patch.columns) *
                PiecesOf(window.out_channels, patch.channels)),
        deep(PiecesOf(window.out_channels, patch.channels)),
        across(PiecesOf(window.x.output, patch.columns)),
        down(PiecesOf(window.y.output, patch.rows)),
        multiplier(window.out_channels / window.in_channels) {}

  Window window;
  Source input;
  const float* filter;
  Finish finish;
  bool in_quads;
  int threads;
  Divisor deep;  // These count patches.
  Divisor across;
  Divisor down;
  Divisor multiplier;
};

// Where a thread's patch starts.
struct Place {
  __device__ explicit Place(const Arguments& arguments, Patch patch = {}) : window(arguments.window) {
    image = blockIdx.x * kThreads + threadIdx.x;
    exists = image < arguments.threads;
    channel = patch.channels * arguments.deep.Divide(image);
    x = patch.columns * arguments.across.Divide(image);
    y = patch.rows * arguments.down.Divide(image);
    top = y * window.y.stride - window.y.pad;
    left = x * window.x.stride - window.x.pad;
  }

  __device__ bool IsInside(int row, int column) const {
    return static_cast<unsigned>(row) < window.y.input && static_cast<unsigned>(column) < window.x.input;
  }
  // It wraps in the padding, and comes right again inside the input.
  __device__ uint32_t InputPixel(uint32_t row, uint32_t column) const {
    return ((image * window.y.input + row) * window.x.input + column) * window.in_channels;
  }
  __device__ int Output() const {
    return ((image * window.y.output + y) * window.x.output + x) * window.out_channels + channel;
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

template <int kCount>
__device__ void AddProduct(Floats<kCount>& sum, Floats<kCount> a, Floats<kCount> b) {
  for (int i = 0; i < kCount; ++i) sum.lanes[i] = fmaf(a.lanes[i], b.lanes[i], sum.lanes[i]);
}

__global__ void __launch_bounds__(kThreads) Depthwise(const __grid_constant__ Arguments arguments) {
  const Window& window = arguments.window;
  const Place place(arguments);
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
  Four sum = {};
  for (int i = 0; i < window.y.filter; ++i) {
    for (int j = 0; j < window.x.filter; ++j) {
      const int row = place.top + i * window.y.dilation;
      const int column = place.left + j * window.x.dilation;
      if (!place.IsInside(row, column)) continue;
      const uint32_t pixel = place.InputPixel(row, column);
      Four x;
      if (multiplies) {
        for (int k = 0; k < 4; ++k) x.lanes[k] = ReadAs<float>(arguments.input, pixel + sources[k]);
      } else {
        x = Widened(arguments.input.type, quad.Fetch(arguments.input, pixel + place.channel));
      }
      const int tap = i * window.x.filter + j;
      AddProduct(sum, x, quad.Fetch({arguments.filter, Element::kFloat32}, tap * window.out_channels + place.channel));
    }
  }
  const Finish& finish = arguments.finish;
  sum = sum + quad.Bias(finish, place.channel) +
        Widened(finish.residual.type, quad.FetchIfGiven(finish.residual, place.Output()));
  quad.Store(finish.output, place.Output(), Activate(finish, sum));
}

// For a square filter with no dilation or multiplier, on whole quads. The outputs of a patch share what they read.
// A single output's weights are fetched before the inputs are ready; a patch has no registers for all at once.
template <Element kInput, int kSize, int kStride, int kRows, int kColumns, int kChannels>
__global__ void __launch_bounds__(kThreads, kRows* kColumns > 1 ? 4 : 1)
    SquareDepthwise(const __grid_constant__ Arguments arguments) {
  using Vector = Floats<kChannels>;
  const Window& window = arguments.window;
  const Place place(arguments, {kRows, kColumns, kChannels});
  Vector weights[kSize * kSize];
  const auto fetch_weights = [&](int row) {
#pragma unroll
    for (int tap = row * kSize; tap < (row + 1) * kSize; ++tap)
      weights[tap] = Vector::At(arguments.filter + tap * window.out_channels + place.channel);
  };
  constexpr int kEarlyRows = kRows * kColumns > 1 ? 1 : kSize;
#pragma unroll
  for (int row = 0; row < kEarlyRows; ++row) fetch_weights(row);
  const Finish& finish = arguments.finish;
  if (place.image == 0 && place.x == 0 && place.y == 0) PrefetchBias(finish, place.channel);
  AwaitInputs();
  if (!place.exists) return;

  const Vector bias = finish.bias != nullptr ? Vector::At(finish.bias + place.channel) : Vector{};
  Vector sums[kRows][kColumns] = {};
#pragma unroll
  for (int i = 0; i < (kRows - 1) * kStride + kSize; ++i) {
    if (i >= kEarlyRows && i < kSize) fetch_weights(i);
    const uint32_t line = place.InputPixel(place.top + i, place.left) + place.channel;
#pragma unroll
    for (int j = 0; j < (kColumns - 1) * kStride + kSize; ++j) {
      Vector x = {};
      if (place.IsInside(place.top + i, place.left + j))
        x = Fetch<kChannels>({arguments.input.data, kInput}, line + j * window.in_channels);
      x = Widened(kInput, x);
#pragma unroll
      for (int output = 0; output < kRows * kColumns; ++output) {
        const int row = i - output / kColumns * kStride;
        const int column = j - output % kColumns * kStride;
        if (row < 0 || row >= kSize || column < 0 || column >= kSize) continue;
        AddProduct(sums[output / kColumns][output % kColumns], x, weights[row * kSize + column]);
      }
    }
  }
#pragma unroll
  for (int output = 0; output < kRows * kColumns; ++output) {
    const int below = output / kColumns;
    const int right = output % kColumns;
    if (place.y + below >= window.y.output || place.x + right >= window.x.output) continue;
    const int at = place.Output() + (below * window.x.output + right) * window.out_channels;
    Vector sum = sums[below][right] + bias;
    if (finish.residual.data != nullptr) sum = sum + Read<kChannels>(finish.residual, at);
    Write(finish.output, at, Activate(finish, sum));
  }
}

// As on the CPU, a NaN is never the maximum.
template <Pooling kPooling>
__global__ void __launch_bounds__(kThreads) Pool(const __grid_constant__ Arguments arguments) {
  const Window& window = arguments.window;
  const Place place(arguments);
  AwaitInputs();
  if (!place.exists) return;
  const Quad quad = {arguments.in_quads, window.out_channels - place.channel};
  const int top = max(place.top, 0);
  const int left = max(place.left, 0);
  const int height = max(min(place.top + window.y.filter, window.y.input) - top, 0);
  const int width = max(min(place.left + window.x.filter, window.x.input) - left, 0);
  constexpr float kInitial = kPooling == Pooling::kMax ? -FLT_MAX : 0;
  Four y = Four::Of(kInitial);
  // Loads go in batches, so that their waits overlap.
  constexpr int kBatch = 9;
  for (int row = 0, column = 0; row < height && width > 0;) {
    Four batch[kBatch];
    int count = 0;
#pragma unroll
    for (Four& x : batch) {
      if (row < height) x = quad.Fetch(arguments.input, place.InputPixel(top + row, left + column) + place.channel);
      count += row < height;
      if (++column == width) column = 0, ++row;
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (i >= count) break;
      const Four x = Widened(arguments.input.type, batch[i]);
      for (int k = 0; k < 4; ++k)
        y.lanes[k] = kPooling == Pooling::kMax ? fmaxf(y.lanes[k], x.lanes[k]) : y.lanes[k] + x.lanes[k];
    }
  }
  if (kPooling == Pooling::kAverage) {
    for (float& lane : y.lanes) lane /= static_cast<float>(height * width);
  }
  quad.Store(arguments.finish.output, place.Output(), y);
}

cudaError_t Launch(cudaStream_t stream, void (*kernel)(Arguments), const Arguments& arguments,
                   bool needs_cache = false) {
  return LaunchEarly(stream, kernel, {dim3(PiecesOf(arguments.threads, kThreads)), kThreads, 0, needs_cache},
                     arguments);
}

// Returns false, having done nothing, if patches of several outputs would leave the card idle.
template <int kSize, int kStride, int kRows, int kColumns, int kChannels>
bool LaunchPatches(cudaStream_t stream, const Arguments& single, cudaError_t& status) {
  constexpr bool kIsLarge = kRows * kColumns > 1;
  const Window& window = single.window;
  const Arguments arguments(window, single.input, single.filter, single.finish, {kRows, kColumns, kChannels});
  if (window.y.filter != kSize || (kIsLarge && (window.y.stride != kStride || window.x.stride != kStride ||
                                                arguments.threads < kPlentyOfThreads))) {
    return false;
  }
  const Element type = single.input.type;
  status = Launch(
      stream,
      type == Element::kFloat32   ? SquareDepthwise<Element::kFloat32, kSize, kStride, kRows, kColumns, kChannels>
      : type == Element::kFloat16 ? SquareDepthwise<Element::kFloat16, kSize, kStride, kRows, kColumns, kChannels>
                                  : SquareDepthwise<Element::kBFloat16, kSize, kStride, kRows, kColumns, kChannels>,
      arguments, kIsLarge && kSize > 3);
  return true;
}

}  // namespace

cudaError_t LaunchDepthwise(cudaStream_t stream, const Window& window, Source input, const float* filter,
                            const Finish& finish) {
  const Arguments single(window, input, filter, finish);
  if (single.in_quads && window.in_channels == window.out_channels && window.x.filter == window.y.filter &&
      window.y.dilation == 1 && window.x.dilation == 1) {
    for (const auto launch : {LaunchPatches<3, 1, 2, 4, 4>, LaunchPatches<3, 2, 2, 2, 4>, LaunchPatches<3, 1, 1, 1, 4>,
                              LaunchPatches<5, 1, 2, 7, 2>, LaunchPatches<5, 2, 2, 4, 2>, LaunchPatches<5, 1, 1, 1, 4>,
                              LaunchPatches<7, 1, 2, 7, 2>, LaunchPatches<7, 1, 1, 1, 2>}) {
      if (cudaError_t status = cudaSuccess; launch(stream, single, status)) return status;
    }
  }
  return Launch(stream, Depthwise, single);
}

cudaError_t LaunchPooling(cudaStream_t stream, Pooling pooling, const Window& window, Source input, Target output) {
  return Launch(stream, pooling == Pooling::kMax ? Pool<Pooling::kMax> : Pool<Pooling::kAverage>,
                {window, input, nullptr, {output}});
}

}  // namespace tfmini::gpu

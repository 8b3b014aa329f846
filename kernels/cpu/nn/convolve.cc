// Each group is a matrix product: patches[pixels, taps * channels] * filter[taps * channels, outputs]. The patches
// exist for a tile of pixels at a time. Groups of one channel, whose products would be tiny, are computed directly.
#include "kernels/cpu/nn/convolve.h"

#include "core/threads.h"
#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/nn/window.h"

namespace tfmini {
namespace {

struct Tiling {
  explicit Tiling(const WindowGeometry& geometry)
      : pixels(geometry.batch * geometry.output_pixels()),
        channels(geometry.in_channels / geometry.groups),
        outputs(geometry.out_channels / geometry.groups),
        patch(geometry.taps() * channels) {
    // A tile should stay in the cache, yet be tall enough to repay Gemm's packing of the filter.
    constexpr int64_t kCachedElements = int64_t{1} << 16;
    constexpr int64_t kMostElements = int64_t{1} << 22;
    const int64_t tallest = std::clamp<int64_t>(kMostElements / patch, 1, pixels);
    tile = std::min(std::clamp<int64_t>(kCachedElements / patch, 128, 1024), tallest);
  }

  int64_t pixels;
  int64_t channels;  // Of one group, like the next two.
  int64_t outputs;
  int64_t patch;
  int64_t tile;  // In pixels.
};

bool IsDepthwise(const WindowGeometry& geometry) {
  return geometry.groups > 1 && geometry.groups == geometry.in_channels;
}

// Whether the input is its own matrix of patches.
bool IsPointwise(const WindowGeometry& geometry) {
  return geometry.groups == 1 && std::ranges::all_of(geometry.axes, [](const WindowAxis& axis) {
           return axis.filter == 1 && axis.stride == 1 && axis.input == axis.output;
         });
}

template <class T>
void AddProduct(T& sum, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    sum = static_cast<T>(static_cast<uint32_t>(sum) + static_cast<uint32_t>(a) * static_cast<uint32_t>(b));
  } else {
    sum += a * b;
  }
}

// For each product of a depthwise convolution at the output pixels [begin, end), calls visit with the positions of
// its input, filter and output elements.
template <class Visit>
void ForEachDepthwiseProduct(const WindowGeometry& geometry, int64_t begin, int64_t end, const Visit& visit) {
  const int64_t channels = geometry.in_channels;
  const int64_t outputs = geometry.out_channels;
  const int64_t multiplier = outputs / channels;
  ForEachWindow(geometry, begin, end, [&](int64_t output_pixel, const Window& window) {
    window.ForEachTap([&](int64_t tap, int64_t input_pixel) {
      const int64_t input = input_pixel * channels;
      const int64_t filter = tap * outputs;
      const int64_t output = output_pixel * outputs;
      if (multiplier == 1) {
        for (int64_t c = 0; c < channels; ++c) visit(input + c, filter + c, output + c);
        return;
      }
      for (int64_t m = 0; m < multiplier; ++m) {
        for (int64_t c = 0; c < channels; ++c) {
          visit(input + c, filter + c * multiplier + m, output + c * multiplier + m);
        }
      }
    });
  });
}

template <class T>
void DepthwiseForward(const WindowGeometry& geometry, const T* input, const T* filter, T* output) {
  const int64_t width = geometry.axes[2].output;
  const int64_t rows = geometry.batch * geometry.output_pixels() / width;
  ParallelFor(rows, WindowCost(geometry) * width, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      std::fill_n(output + row * width * geometry.out_channels, width * geometry.out_channels, T{});
      ForEachDepthwiseProduct(geometry, row * width, (row + 1) * width,
                              [=](int64_t i, int64_t f, int64_t o) { AddProduct(output[o], input[i], filter[f]); });
    }
  });
}

template <class T>
void Forward(const KernelContext& context, const WindowGeometry& geometry, const T* input, const T* filter, T* output) {
  if (IsDepthwise(geometry)) return DepthwiseForward(geometry, input, filter, output);
  const Tiling tiling(geometry);
  const int64_t stride = geometry.out_channels;
  if (IsPointwise(geometry)) {
    return Gemm<T>(tiling.pixels, stride, tiling.patch, {input, tiling.patch}, {filter, stride}, output, stride);
  }
  Tensor scratch = context.Scratch(kDTypeOf<T>, {MaxThreads(), tiling.tile, tiling.patch});
  const double cost = static_cast<double>(tiling.tile * tiling.patch) * (geometry.groups + stride / 8.0);
  ParallelFor(CeilDiv(tiling.pixels, tiling.tile), cost, [&](int64_t first_tile, int64_t end_tile) {
    T* patches = scratch.data<T>() + ThreadIndex() * tiling.tile * tiling.patch;
    for (int64_t begin = first_tile * tiling.tile; begin < end_tile * tiling.tile; begin += tiling.tile) {
      const int64_t count = std::min(tiling.tile, tiling.pixels - begin);
      for (int64_t group = 0; group < geometry.groups; ++group) {
        const int64_t column = group * tiling.outputs;
        GatherPatches(geometry, group, begin, begin + count, sizeof(T), input, patches);
        Gemm<T>(count, tiling.outputs, tiling.patch, {patches, tiling.patch}, {filter + column, stride},
                output + begin * stride + column, stride);
      }
    }
  });
}

// The transpose of GatherPatches.
template <class T>
void AddPatches(const WindowGeometry& geometry, int64_t group, int64_t begin, int64_t end, const T* patches, T* input) {
  const int64_t channels = geometry.in_channels / geometry.groups;
  ForEachWindow(geometry, begin, end, [&](int64_t output_pixel, const Window& window) {
    window.ForEachTap([&](int64_t tap, int64_t input_pixel) {
      const T* source = patches + ((output_pixel - begin) * geometry.taps() + tap) * channels;
      T* target = input + input_pixel * geometry.in_channels + group * channels;
      for (int64_t c = 0; c < channels; ++c) AddProduct(target[c], source[c], T{1});
    });
  });
}

// Windows overlap, so threads take whole images. With one image, they work inside Gemm.
template <class T>
void BackToInput(const KernelContext& context, const WindowGeometry& geometry, const T* gradient, const T* filter,
                 T* input) {
  const Tiling tiling(geometry);
  const int64_t pixels = geometry.output_pixels();
  const int64_t stride = geometry.out_channels;
  const double cost = WindowCost(geometry) * pixels * tiling.channels;
  if (IsDepthwise(geometry)) {
    return ParallelFor(geometry.batch, cost, [&](int64_t begin, int64_t end) {
      ForEachDepthwiseProduct(geometry, begin * pixels, end * pixels,
                              [=](int64_t i, int64_t f, int64_t o) { AddProduct(input[i], gradient[o], filter[f]); });
    });
  }
  Tensor scratch = context.Scratch(kDTypeOf<T>, {MaxThreads(), tiling.tile, tiling.patch});
  ParallelFor(geometry.batch, cost / 8, [&](int64_t first_image, int64_t end_image) {
    T* patches = scratch.data<T>() + ThreadIndex() * tiling.tile * tiling.patch;
    for (int64_t image = first_image; image < end_image; ++image) {
      const int64_t end = (image + 1) * pixels;
      for (int64_t begin = image * pixels; begin < end; begin += tiling.tile) {
        const int64_t count = std::min(tiling.tile, end - begin);
        for (int64_t group = 0; group < geometry.groups; ++group) {
          const int64_t column = group * tiling.outputs;
          Gemm<T>(count, tiling.patch, tiling.outputs, {gradient + begin * stride + column, stride},
                  {filter + column, stride, true}, patches, tiling.patch);
          AddPatches(geometry, group, begin, begin + count, patches, input);
        }
      }
    }
  });
}

template <class T>
void BackToFilter(const KernelContext& context, const WindowGeometry& geometry, const T* input, const T* gradient,
                  T* filter) {
  const Tiling tiling(geometry);
  if (IsDepthwise(geometry)) {
    return ForEachDepthwiseProduct(geometry, 0, tiling.pixels, [=](int64_t i, int64_t f, int64_t o) {
      AddProduct(filter[f], input[i], gradient[o]);
    });
  }
  const int64_t stride = geometry.out_channels;
  Tensor scratch = context.Scratch(kDTypeOf<T>, {tiling.tile, tiling.patch});
  T* patches = scratch.data<T>();
  for (int64_t begin = 0; begin < tiling.pixels; begin += tiling.tile) {
    const int64_t count = std::min(tiling.tile, tiling.pixels - begin);
    for (int64_t group = 0; group < geometry.groups; ++group) {
      const int64_t column = group * tiling.outputs;
      GatherPatches(geometry, group, begin, begin + count, sizeof(T), input, patches);
      Gemm<T>(tiling.patch, tiling.outputs, count, {patches, tiling.patch, true},
              {gradient + begin * stride + column, stride}, filter + column, stride, true);
    }
  }
}

bool AnyIsEmpty(const Tensor& a, const Tensor& b, const Tensor& c) {
  return a.size() == 0 || b.size() == 0 || c.size() == 0;
}

}  // namespace

void Convolve(const KernelContext& context, const WindowGeometry& geometry, const Tensor& input, const Tensor& filter,
              Tensor& output) {
  if (AnyIsEmpty(input, filter, output)) return ZeroElements(output);
  Dispatch(kConvolutionTypes, output.dtype(),
           [&]<class T>() { Forward(context, geometry, input.data<T>(), filter.data<T>(), output.data<T>()); });
}

void ConvolveBackToInput(const KernelContext& context, const WindowGeometry& geometry, const Tensor& gradient,
                         const Tensor& filter, Tensor& input) {
  ZeroElements(input);
  if (AnyIsEmpty(gradient, filter, input)) return;
  Dispatch(kConvolutionTypes, input.dtype(),
           [&]<class T>() { BackToInput(context, geometry, gradient.data<T>(), filter.data<T>(), input.data<T>()); });
}

void ConvolveBackToFilter(const KernelContext& context, const WindowGeometry& geometry, const Tensor& input,
                          const Tensor& gradient, Tensor& filter) {
  ZeroElements(filter);
  if (AnyIsEmpty(input, gradient, filter)) return;
  Dispatch(kFloatTypes, filter.dtype(),
           [&]<class T>() { BackToFilter(context, geometry, input.data<T>(), gradient.data<T>(), filter.data<T>()); });
}

}  // namespace tfmini

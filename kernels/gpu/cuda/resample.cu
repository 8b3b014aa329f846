// Products go through __fmul_rn, which is never fused with a sum: one rounding less would pick other pixels.
#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/resample.h"

namespace tfmini::gpu {
namespace {

// The coordinates of an element of the result.
struct Place {
  __device__ Place(const Resampling& sampling, uint32_t i)
      : channel(i % sampling.channels),
        column(i / sampling.channels % sampling.horizontal.to),
        row(i / sampling.channels / sampling.horizontal.to % sampling.vertical.to),
        image(i / sampling.channels / sampling.horizontal.to / sampling.vertical.to) {}

  uint32_t channel;
  uint32_t column;
  uint32_t row;
  uint32_t image;
};

// The conversion saturates, and gives 0 for NaN.
__device__ uint32_t Clamped(float position, uint32_t size) { return min(__float2uint_rz(position), size - 1); }

// The source element at a whole position.
__device__ uint32_t Offset(const Resampling& sampling, const Place& place, float y, float x) {
  const uint32_t row = place.image * sampling.vertical.from + Clamped(y, sampling.vertical.from);
  return (row * sampling.horizontal.from + Clamped(x, sampling.horizontal.from)) * sampling.channels + place.channel;
}

__device__ float Lerp(float lower, float upper, float fraction) { return lower + __fmul_rn(upper - lower, fraction); }

__device__ float Interpolated(const Resampling& sampling, Source images, const Place& place, float y, float x) {
  const auto along_row = [&](float row) {
    return Lerp(LoadAsFloat(images, Offset(sampling, place, row, floorf(x))),
                LoadAsFloat(images, Offset(sampling, place, row, ceilf(x))), x - floorf(x));
  };
  return Lerp(along_row(floorf(y)), along_row(ceilf(y)), y - floorf(y));
}

__global__ void ResizeBilinear(Resampling sampling, Source images, float* result) {
  const uint32_t i = ThreadNumber();
  if (i >= sampling.count) return;
  const Place place(sampling, i);
  const float half = sampling.half_pixel_centers ? 0.5F : 0.0F;
  const auto position = [half](float pixel, float scale) { return __fmul_rn(pixel + half, scale) - half; };
  result[i] = Interpolated(sampling, images, place, position(place.row, sampling.vertical.scale),
                           position(place.column, sampling.horizontal.scale));
}

template <class Word>
__global__ void ResizeNearest(Resampling sampling, const Word* images, Word* result) {
  const uint32_t i = ThreadNumber();
  if (i >= sampling.count) return;
  const Place place(sampling, i);
  const auto position = [&](float pixel, float scale) {
    const float exact = __fmul_rn(pixel + (sampling.half_pixel_centers ? 0.5F : 0.0F), scale);
    return sampling.align_corners ? roundf(exact) : exact;
  };
  result[i] = images[Offset(sampling, place, position(place.row, sampling.vertical.scale),
                            position(place.column, sampling.horizontal.scale))];
}

// NaN if the sample lies outside the image.
__device__ float CropPosition(float low, float high, Resampling::Axis axis, float pixel) {
  const auto last = static_cast<float>(axis.from - 1);
  const float position = axis.to > 1 ? __fmul_rn(low, last) + __fmul_rn(pixel, (high - low) * last / (axis.to - 1))
                                     : static_cast<float>(0.5 * (low + high) * last);
  return position >= 0 && position <= last ? position : NAN;
}

__global__ void CropAndResize(Resampling sampling, Crops crops, Source images, float* result) {
  const uint32_t i = ThreadNumber();
  if (i >= sampling.count) return;
  Place place(sampling, i);
  const float* box = crops.boxes + 4 * place.image;
  if (!(isfinite(box[0]) && isfinite(box[1]) && isfinite(box[2]) && isfinite(box[3])))
    crops.bad_box.Report(place.image);
  const int32_t image = crops.image_of_box[place.image];
  place.image = image;
  if (place.image >= sampling.images) {
    crops.bad_image.Report(image, sampling.images);
    place.image = 0;
  }
  const float y = CropPosition(box[0], box[2], sampling.vertical, place.row);
  const float x = CropPosition(box[1], box[3], sampling.horizontal, place.column);
  if (isnan(y) || isnan(x)) {
    result[i] = crops.outside;
  } else if (crops.nearest) {
    result[i] = LoadAsFloat(images, Offset(sampling, place, roundf(y), roundf(x)));
  } else {
    result[i] = Interpolated(sampling, images, place, y, x);
  }
}

}  // namespace

cudaError_t LaunchResizeBilinear(cudaStream_t stream, const Resampling& sampling, Source x, float* y) {
  ResizeBilinear<<<BlocksFor(sampling.count), kBlockThreads, 0, stream>>>(sampling, x, y);
  return cudaGetLastError();
}

cudaError_t LaunchResizeNearest(cudaStream_t stream, const Resampling& sampling, size_t element_size, const void* x,
                                void* y) {
  const size_t pixel_bytes = sampling.channels * element_size;
  return WithWord(AddressOf(x) | AddressOf(y) | pixel_bytes, [&](auto word) {
    using Word = decltype(word);
    Resampling in_words = sampling;
    in_words.channels = pixel_bytes / sizeof(Word);
    in_words.count = sampling.count / sampling.channels * in_words.channels;
    ResizeNearest<<<BlocksFor(in_words.count), kBlockThreads, 0, stream>>>(in_words, static_cast<const Word*>(x),
                                                                           static_cast<Word*>(y));
  });
}

cudaError_t LaunchCropAndResize(cudaStream_t stream, const Resampling& sampling, const Crops& crops, Source x,
                                float* y) {
  CropAndResize<<<BlocksFor(sampling.count), kBlockThreads, 0, stream>>>(sampling, crops, x, y);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu

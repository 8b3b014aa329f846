// The arithmetic, which the CPU and the CUDA kernel share.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define ON_HOST_AND_DEVICE __host__ __device__
#else
#define ON_HOST_AND_DEVICE
#endif

template <class T>
struct Sampling {
  // Output element `i`. A point that is not a number gives 0.
  ON_HOST_AND_DEVICE T At(int64_t i) const {
    const int64_t point = i / channels;
    const T x = InPixels(points[2 * point], width);
    const T y = InPixels(points[2 * point + 1], height);
    if (!(x > -1 && x < width && y > -1 && y < height)) return 0;
    const int64_t left = x < 0 ? -1 : static_cast<int64_t>(x);
    const int64_t top = y < 0 ? -1 : static_cast<int64_t>(y);
    const int64_t start = point / points_per_image * height * width * channels + i % channels;
    const T upper = Mix(Pixel(start, top, left), Pixel(start, top, left + 1), x - left);
    const T lower = Mix(Pixel(start, top + 1, left), Pixel(start, top + 1, left + 1), x - left);
    return Mix(upper, lower, y - top);
  }

  ON_HOST_AND_DEVICE T InPixels(T coordinate, int64_t size) const {
    const T last = static_cast<T>(size - 1);
    const T pixels = normalized ? (coordinate + 1) / 2 * last : coordinate;
    return !clamp ? pixels : pixels < 0 ? 0 : pixels > last ? last : pixels;
  }

  ON_HOST_AND_DEVICE T Pixel(int64_t start, int64_t row, int64_t column) const {
    const bool inside = row >= 0 && row < height && column >= 0 && column < width;
    return inside ? image[start + (row * width + column) * channels] : 0;
  }

  ON_HOST_AND_DEVICE static T Mix(T a, T b, T share) { return a * (1 - share) + b * share; }

  const T* image;
  const T* points;
  T* output;
  int64_t height, width, channels, points_per_image;
  int64_t count;  // Of the output's elements.
  bool clamp, normalized;
};

// Queues the work on a cudaStream_t. Throws if it cannot.
template <class T>
void LaunchSampling(const Sampling<T>& job, void* stream);

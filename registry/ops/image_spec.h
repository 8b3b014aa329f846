// Batches of images, and where the pixels of a resized image fall in the original. Positions are computed in float32,
// step for step as in TensorFlow, because their rounding decides which pixels are read.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/tensors.h"
#include "ir/attr.h"

namespace tfmini {

// The dimensions of a [batch, height, width, channels] tensor.
struct ImageDims {
  static ImageDims Of(const Tensor& images) {
    RequireRank(images, 4, "the batch of images");
    return {images.dim(0), images.dim(1), images.dim(2), images.dim(3)};
  }

  // For images that are sampled, and so need a pixel.
  static ImageDims OfSource(const Tensor& images) {
    const ImageDims dims = Of(images);
    if (dims.height == 0 || dims.width == 0) Fail("the images {} have no pixels", images.shape());
    return dims;
  }

  // With the height and width that `size` holds, each at least `least`.
  ImageDims Resized(const Tensor& size, std::string_view what, int64_t least = 1) const {
    if (size.shape() != Shape{2}) Fail("{} has shape {}, but must hold a height and a width", what, size.shape());
    const ImageDims dims{batch, IntAt(size, 0), IntAt(size, 1), channels};
    if (std::min(dims.height, dims.width) < least) {
      Fail("{} is {} by {}, but each must be at least {}", what, dims.height, dims.width, least);
    }
    return dims;
  }

  Shape shape() const { return {batch, height, width, channels}; }
  int64_t row_size() const { return width * channels; }

  int64_t batch;
  int64_t height;
  int64_t width;
  int64_t channels;
};

// A whole position as an index in [0, size). NaN gives 0.
inline int64_t ClampedIndex(float position, int64_t size) {
  if (!(position > 0)) return 0;
  return position < static_cast<float>(size) ? std::min(static_cast<int64_t>(position), size - 1) : size - 1;
}

// The two pixels around a position, and the weight of the upper one.
struct Neighbors {
  static Neighbors Around(float position, int64_t size) {
    const float below = std::floor(position);
    return {ClampedIndex(below, size), ClampedIndex(std::ceil(position), size), position - below};
  }

  int64_t lower;
  int64_t upper;
  float fraction;
};

template <class V>
V Lerp(V lower, V upper, float fraction) {
  return lower + (upper - lower) * fraction;
}

struct ResizeMode {
  explicit ResizeMode(const AttrMap& attrs)
      : align_corners(attrs.Bool("align_corners")),
        half_pixel_centers(attrs.Has("half_pixel_centers") && attrs.Bool("half_pixel_centers")) {
    if (align_corners && half_pixel_centers) Fail("align_corners and half_pixel_centers cannot both be true");
  }

  bool align_corners;
  bool half_pixel_centers;
};

// One axis of a resize. `i` is a pixel of the result.
class ResizeAxis {
 public:
  ResizeAxis(ResizeMode mode, int64_t source_size, int64_t result_size)
      : mode_(mode), source_size_(source_size), result_size_(result_size) {
    const int64_t ends = mode.align_corners && source_size > 1 && result_size > 1 ? 1 : 0;
    scale_ = static_cast<float>(source_size - ends) / static_cast<float>(result_size - ends);
  }

  ResizeMode mode() const { return mode_; }
  int64_t source_size() const { return source_size_; }
  int64_t result_size() const { return result_size_; }
  float scale() const { return scale_; }

  float Position(int64_t i) const {
    const auto x = static_cast<float>(i);
    return mode_.half_pixel_centers ? (x + 0.5F) * scale_ - 0.5F : x * scale_;
  }

  Neighbors Linear(int64_t i) const { return Neighbors::Around(Position(i), source_size_); }

  int64_t Nearest(int64_t i) const {
    const float position = (static_cast<float>(i) + (mode_.half_pixel_centers ? 0.5F : 0.0F)) * scale_;
    return ClampedIndex(mode_.align_corners ? std::round(position) : position, source_size_);
  }

 private:
  ResizeMode mode_;
  int64_t source_size_;
  int64_t result_size_;
  float scale_;
};

}  // namespace tfmini

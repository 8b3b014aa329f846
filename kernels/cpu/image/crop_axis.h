// What CropAndResize and its gradients share.
#pragma once

#include <cmath>

#include "registry/ops/image_spec.h"

namespace tfmini {

inline constexpr int64_t kOutside = -1;

// Where the samples of a crop lie along one axis. The box's edges are fractions of the image.
class CropAxis {
 public:
  CropAxis(float low, float high, int64_t image_size, int64_t crop_size)
      : image_size_(image_size),
        last_(static_cast<float>(image_size - 1)),
        start_(crop_size > 1 ? low * last_ : static_cast<float>(0.5 * (low + high) * last_)),
        step_(crop_size > 1 ? (high - low) * last_ / static_cast<float>(crop_size - 1) : 0) {}

  // The pixels that sample `i` is made from, or kOutside.
  Neighbors Sample(int64_t i, bool nearest) const {
    const float position = start_ + static_cast<float>(i) * step_;
    if (!(position >= 0 && position <= last_)) return {kOutside, kOutside, 0};
    return Neighbors::Around(nearest ? std::round(position) : position, image_size_);
  }

 private:
  int64_t image_size_;
  float last_;
  float start_;
  float step_;
};

// Throws Error unless each box is finite, and belongs to an image of the batch.
inline int64_t CountBoxes(const Tensor& boxes, const Tensor& indices, int64_t batch) {
  if (boxes.size() == 0 && indices.size() == 0) return 0;
  if (indices.rank() != 1 || boxes.shape() != Shape{indices.size(), 4}) {
    Fail("boxes {} and box_ind {} must have the shapes [n,4] and [n]", boxes.shape(), indices.shape());
  }
  for (int64_t i = 0; i < boxes.size(); ++i) {
    if (!std::isfinite(boxes.data<float>()[i])) Fail("box {} has the coordinate {}", i / 4, boxes.data<float>()[i]);
  }
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int32_t index = indices.data<int32_t>()[i];
    if (index < 0 || index >= batch) Fail("box_ind[{}] is {}, which is not in [0, {})", i, index, batch);
  }
  return indices.size();
}

}  // namespace tfmini

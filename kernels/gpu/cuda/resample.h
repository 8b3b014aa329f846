// Resizing and cropping of [batch, height, width, channels] images, with the rounding of registry/ops/image_spec.h.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

struct Resampling {
  struct Axis {
    uint32_t from;
    uint32_t to;
    float scale;  // Unused by crops.
  };

  uint32_t count;  // The elements of the result.
  uint32_t images;
  uint32_t channels;
  Axis vertical;
  Axis horizontal;
  bool align_corners;
  bool half_pixel_centers;
};

cudaError_t LaunchResizeBilinear(cudaStream_t stream, const Resampling& sampling, Source x, float* y);
cudaError_t LaunchResizeNearest(cudaStream_t stream, const Resampling& sampling, size_t element_size, const void* x,
                                void* y);

struct Crops {
  const float* boxes;
  const int32_t* image_of_box;
  bool nearest;
  float outside;
  FaultSink bad_box;    // Gets the number of a box that is not finite.
  FaultSink bad_image;  // Gets the index and the number of images.
};

cudaError_t LaunchCropAndResize(cudaStream_t stream, const Resampling& sampling, const Crops& crops, Source x,
                                float* y);

}  // namespace tfmini::gpu

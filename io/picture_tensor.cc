#include "io/picture_tensor.h"

#include "core/tensors.h"
#include "core/work.h"

namespace tfmini {

void CheckPictureSize(int64_t height, int64_t width, int64_t channels) {
  constexpr int64_t kMaxSamples = int64_t{1} << 29;
  if (height <= 0 || width <= 0 || channels <= 0) {
    Fail("a picture cannot have the shape {}", Shape{height, width, channels});
  }
  if (height > kMaxSamples / width / channels) {
    Fail(ErrorCode::kResourceExhausted, "a picture of shape {} passes the limit of {} samples",
         Shape{height, width, channels}, kMaxSamples);
  }
  if (std::cmp_greater(height * width * channels, CurrentLimits().unpacked_bytes)) {
    FailPastLimit(&Limits::unpacked_bytes, fmt::format("a picture of shape {}", Shape{height, width, channels}));
  }
}

Tensor AllocatePicture(DType dtype, int64_t height, int64_t width, int64_t channels) {
  CheckPictureSize(height, width, channels);
  return AllocateTensor(dtype, {height, width, channels});
}

void RequirePicture(const Tensor& picture, TypeSet types) {
  if (!types.contains(picture.dtype())) Fail("the picture has type {}; convert it to uint8", picture.dtype());
  if (picture.rank() != 3 || picture.dim(2) > 4) {
    Fail("a picture has the shape [height,width,channels] with 1 to 4 channels, but this is {}", picture.shape());
  }
  CheckPictureSize(picture.dim(0), picture.dim(1), picture.dim(2));
}

}  // namespace tfmini

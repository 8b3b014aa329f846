#include <algorithm>
#include <limits>

#include "core/boundary.h"
#include "io/codecs.h"
#include "io/decode_file.h"
#include "io/picture_tensor.h"
#include "tfmini/io.h"

namespace tfmini {
namespace {

// Orientations 5 to 8 exchange rows and columns. The mirrorings are those of the stored picture's axes.
Tensor TurnUpright(const Tensor& stored, int orientation) {
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int64_t height = stored.dim(0);
  const int64_t width = stored.dim(1);
  const int64_t channels = stored.dim(2);
  const int64_t pixel = channels * static_cast<int64_t>(DTypeSize(stored.dtype()));
  Tensor upright = AllocatePicture(stored.dtype(), transposed ? width : height, transposed ? height : width, channels);
  const auto* source = static_cast<const char*>(stored.raw_data());
  auto* target = static_cast<char*>(upright.raw_data());
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x, source += pixel) {
      const int64_t to_y = mirror_y ? height - 1 - y : y;
      const int64_t to_x = mirror_x ? width - 1 - x : x;
      std::copy_n(source, pixel, target + (transposed ? to_x * height + to_y : to_y * width + to_x) * pixel);
    }
  }
  return upright;
}

// Grey is the luma of ITU-R BT.601, and an added alpha is opaque.
template <class T>
Tensor WithChannels(const Tensor& picture, int channels) {
  const int64_t stored = picture.dim(2);
  if (stored == channels) return picture;
  Tensor result = AllocatePicture(picture.dtype(), picture.dim(0), picture.dim(1), channels);
  T* target = result.data<T>();
  for (const T* pixel = picture.data<T>(); pixel != picture.data<T>() + picture.size(); pixel += stored) {
    if (channels < 3)
      *target++ =
          stored < 3 ? pixel[0] : static_cast<T>((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
    for (int color = 0; channels >= 3 && color < 3; ++color) *target++ = pixel[stored < 3 ? 0 : color];
    if (channels % 2 == 0) *target++ = stored % 2 == 0 ? pixel[stored - 1] : std::numeric_limits<T>::max();
  }
  return result;
}

Tensor Decode(std::string_view bytes, int channels, bool full_depth, const Limits& limits) try {
  const Work work(limits);
  if (channels < 1 || channels > 4) Fail("a picture has 1 to 4 channels, not {}", channels);
  const DataFormat format = DetectDataFormat(bytes);
  if (format == DataFormat::kPng) {
    const PictureHeader header = ReadPngHeader(bytes);
    return TurnUpright(DecodePng(bytes, {.channels = channels, .dtype = full_depth ? header.dtype : DType::kUInt8}),
                       ExifOrientation(header.exif));
  }
  if (format == DataFormat::kGif) {
    const Tensor film = DecodeGif(bytes, /*first_frame_only=*/true);
    return WithChannels<uint8_t>(film.Reshaped({film.dim(1), film.dim(2), 3}), channels);
  }
  if (format == DataFormat::kBmp) return WithChannels<uint8_t>(DecodeBmp(bytes, 3, /*uses_palette=*/true), channels);
  if (format != DataFormat::kJpeg) Fail("it is no PNG, JPEG, GIF or BMP");
  const Tensor picture = DecodeJpeg(bytes, {.channels = channels < 3 ? 1 : 3});
  return WithChannels<uint8_t>(TurnUpright(picture, ExifOrientation(ReadJpegHeader(bytes).exif)), channels);
} catch (...) {
  RethrowAsError("decoding the picture");
}

}  // namespace

Tensor DecodePicture(std::string_view bytes, int channels, const Limits& limits) {
  return Decode(bytes, channels, /*full_depth=*/false, limits);
}

Tensor DecodePictureAtFullDepth(std::string_view bytes, int channels, const Limits& limits) {
  return Decode(bytes, channels, /*full_depth=*/true, limits);
}

Tensor ReadPicture(const std::filesystem::path& path, int channels, const Limits& limits) {
  return DecodeFile(path, limits, [&](std::string_view bytes) { return DecodePicture(bytes, channels, limits); });
}

Tensor ReadPictureAtFullDepth(const std::filesystem::path& path, int channels, const Limits& limits) {
  return DecodeFile(path, limits,
                    [&](std::string_view bytes) { return DecodePictureAtFullDepth(bytes, channels, limits); });
}

Tensor ArrangePicture(const Tensor& picture, int channels, int orientation) try {
  RequirePicture(picture, {DType::kUInt8, DType::kUInt16});
  if (channels < 1 || channels > 4) Fail("a picture has 1 to 4 channels, not {}", channels);
  if (orientation < 1 || orientation > 8) Fail("an orientation lies in [1, 8], and is not {}", orientation);
  return (picture.dtype() == DType::kUInt8 ? WithChannels<uint8_t>
                                           : WithChannels<uint16_t>)(TurnUpright(picture, orientation), channels);
} catch (...) {
  RethrowAsError("arranging the picture");
}

void WritePng(const std::filesystem::path& path, const Tensor& picture) try {
  WriteBytes(path, EncodePng(picture));
} catch (...) {
  RethrowAsError("encoding the picture");
}

}  // namespace tfmini

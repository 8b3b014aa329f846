#include <algorithm>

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

Tensor WithOpaqueAlpha(const Tensor& picture) {
  const int64_t channels = picture.dim(2);
  Tensor result = AllocatePicture(DType::kUInt8, picture.dim(0), picture.dim(1), channels + 1);
  auto* target = result.data<uint8_t>();
  for (int64_t i = 0; i < picture.size(); i += channels) {
    target = std::copy_n(picture.data<uint8_t>() + i, channels, target);
    *target++ = 255;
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
  if (format != DataFormat::kJpeg) Fail("it is neither a PNG nor a JPEG");
  const Tensor picture =
      TurnUpright(DecodeJpeg(bytes, {.channels = channels < 3 ? 1 : 3}), ExifOrientation(ReadJpegHeader(bytes).exif));
  return channels % 2 == 0 ? WithOpaqueAlpha(picture) : picture;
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

void WritePng(const std::filesystem::path& path, const Tensor& picture) try {
  WriteBytes(path, EncodePng(picture));
} catch (...) {
  RethrowAsError("encoding the picture");
}

}  // namespace tfmini

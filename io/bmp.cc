#include <cstdlib>

#include "io/codecs.h"
#include "io/picture_tensor.h"

namespace tfmini {
namespace {

constexpr size_t kHeaderBytes = 34;  // Up to the compression method.

int32_t LittleEndian(std::string_view bytes, size_t offset, int width) {
  uint32_t value = 0;
  for (int i = width - 1; i >= 0; --i) value = value << 8 | static_cast<uint8_t>(bytes[offset + i]);
  return static_cast<int32_t>(value);
}

}  // namespace

Tensor DecodeBmp(std::string_view bytes, int channels, bool uses_palette) {
  if (bytes.size() < kHeaderBytes) Fail("cannot decode the BMP: the file is cut off");
  const int64_t start = LittleEndian(bytes, 10, 4);
  const int64_t width = LittleEndian(bytes, 18, 4);
  const int64_t signed_height = LittleEndian(bytes, 22, 4);  // Positive if the bottom row comes first.
  const int bits = LittleEndian(bytes, 28, 2);
  const int method = LittleEndian(bytes, 30, 4);
  const bool has_indices = uses_palette && (bits == 1 || bits == 4 || bits == 8);
  if ((!has_indices && bits != 8 && bits != 24 && bits != 32) || (method != 0 && method != 3)) {
    Fail("cannot decode the BMP: it has {} bits a pixel and compression method {}, not 8, 24 or 32 bits without any",
         bits, method);
  }
  const int stored = has_indices ? 3 : bits / 8;
  const int64_t height = std::abs(signed_height);
  if (channels == 0) channels = stored;
  if (channels != stored && channels != 3 && channels != 4)
    Fail("a BMP of {} bits gives 3 or 4 channels, not {}", bits, channels);
  CheckPictureSize(height, width, channels);
  const int64_t stride = (width * bits + 31) / 32 * 4;
  if (start < 0 || start + height * stride > std::ssize(bytes)) {
    Fail("cannot decode the BMP: {} rows of {} bytes from byte {} on do not fit its {} bytes", height, stride, start,
         bytes.size());
  }
  Tensor picture = AllocatePicture(DType::kUInt8, height, width, channels);
  uint8_t* out = picture.data<uint8_t>();
  for (int64_t y = 0; y < height; ++y) {
    const char* row = bytes.data() + start + (signed_height > 0 ? height - 1 - y : y) * stride;
    for (int64_t x = 0; x < width; ++x) {
      const char* pixel = row + x * bits / 8;
      if (has_indices) {
        const int64_t index = static_cast<uint8_t>(*pixel) >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
        const int64_t entry = 14 + int64_t{LittleEndian(bytes, 14, 4)} + 4 * index;
        if (entry < 0 || entry + 4 > start) Fail("cannot decode the BMP: its palette has no colour {}", index);
        pixel = bytes.data() + entry;
      }
      for (int channel = 0; channel < std::min(channels, 3); ++channel) *out++ = pixel[stored == 1 ? 0 : 2 - channel];
      if (channels == 4) *out++ = stored == 4 ? pixel[3] : 255;
    }
  }
  return picture;
}

}  // namespace tfmini

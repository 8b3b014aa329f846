#include "cli/picture_formats.h"

#include <tiffio.h>
#include <webp/decode.h>

#include <algorithm>
#include <array>
#include <memory>

#include "cli/errors.h"
#include "cli/memory_file.h"

namespace tfmini::cli {
namespace {

using namespace std::string_view_literals;

bool IsWebp(std::string_view bytes) {
  return bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP";
}

bool IsTiff(std::string_view bytes) {
  return std::ranges::count(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, bytes.substr(0, 4)) != 0;
}

Tensor NewPicture(DType dtype, int64_t height, int64_t width, int64_t channels, const Limits& limits) {
  if (static_cast<double>(height) * static_cast<double>(width * channels * DTypeSize(dtype)) >
      static_cast<double>(limits.unpacked_bytes)) {
    throw Error(
        ErrorCode::kResourceExhausted,
        fmt::format(
            "a picture of {} by {} pixels passes the limit unpacked_bytes; raise it with Limits::unpacked_bytes",
            height, width));
  }
  return {dtype, {height, width, channels}};
}

Tensor DecodeWebp(std::string_view bytes, const Limits& limits) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data, bytes.size(), &features) != VP8_STATUS_OK)
    Refuse("cannot decode the WebP: its header is damaged");
  if (features.has_animation != 0) Refuse("the WebP is an animation; save the frame that you want by itself");
  Tensor picture = NewPicture(DType::kUInt8, features.height, features.width, 4, limits);
  if (WebPDecodeRGBAInto(data, bytes.size(), picture.data<uint8_t>(), picture.byte_size(), 4 * features.width) ==
      nullptr) {
    Refuse("cannot decode the WebP: it is damaged or cut off");
  }
  return picture;
}

class Tiff {
 public:
  explicit Tiff(std::string_view bytes) : file_{bytes} {
    [[maybe_unused]] static const bool is_set_up = [] {
      TIFFSetWarningHandler(nullptr);
      TIFFSetErrorHandler([](const char* /*module*/, const char* format, va_list arguments) {
        vsnprintf(fault.data(), fault.size(), format, arguments);
      });
      return true;
    }();
    fault[0] = 0;
    const auto read = [](thandle_t in, void* buffer, tmsize_t count) -> tmsize_t {
      return MemoryFile::At(in).Read(buffer, count);
    };
    tiff_.reset(TIFFClientOpen(
        "the file", "rm", &file_, read, read,
        [](thandle_t in, toff_t offset, int whence) -> toff_t {
          return MemoryFile::At(in).Seek(static_cast<int64_t>(offset), whence);
        },
        [](thandle_t /*in*/) { return 0; }, [](thandle_t in) -> toff_t { return MemoryFile::At(in).bytes.size(); },
        nullptr, nullptr));
    Require(tiff_ != nullptr);
  }

  Tensor Decode(int channels, const Limits& limits) {
    const auto orientation = Field<uint16_t>(TIFFTAG_ORIENTATION);
    const Tensor picture = Pixels(orientation, limits);
    if (TIFFReadDirectory(tiff_.get()) != 0 && (Field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0) {
      Refuse("the TIFF has more than one page; give one page, or the stack as a .npy");
    }
    return ArrangePicture(picture, channels, orientation >= 1 && orientation <= 8 ? orientation : 1);
  }

 private:
  static void Require(bool is_done) {
    if (!is_done) Refuse("cannot decode the TIFF: {}", fault[0] != 0 ? fault.data() : "it is damaged");
  }

  template <class T>
  T Field(uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  // libtiff's general reader gives 8 bits, so plain rows are read as they are stored.
  Tensor Pixels(int orientation, const Limits& limits) const {
    const auto height = Field<uint32_t>(TIFFTAG_IMAGELENGTH);
    const auto width = Field<uint32_t>(TIFFTAG_IMAGEWIDTH);
    const auto bits = Field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const auto samples = Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const bool is_plain =
        Field<uint16_t>(TIFFTAG_PHOTOMETRIC) == (samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB) &&
        samples <= 4 && (samples == 1 || Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG) &&
        TIFFIsTiled(tiff_.get()) == 0 && (bits == 8 || bits == 16);
    if (Field<uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || (bits > 8 && !is_plain)) {
      Refuse(
          "the TIFF's samples of {} bits are signed, floats, or stored in tiles or planes; give the picture as a .npy",
          bits);
    }
    Tensor picture =
        NewPicture(bits == 16 ? DType::kUInt16 : DType::kUInt8, height, width, is_plain ? samples : 4, limits);
    if (!is_plain) {
      Require(TIFFReadRGBAImageOriented(tiff_.get(), width, height, static_cast<uint32_t*>(picture.raw_data()),
                                        orientation, 1) != 0);
      return picture;
    }
    const uint64_t row_bytes = TIFFScanlineSize64(tiff_.get());
    Require(row_bytes * height == picture.byte_size());
    for (uint32_t row = 0; row < height; ++row)
      Require(TIFFReadScanline(tiff_.get(), static_cast<char*>(picture.raw_data()) + row * row_bytes, row, 0) > 0);
    return picture;
  }

  static inline thread_local std::array<char, 256> fault = {};

  MemoryFile file_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

Tensor HighBytes(const Tensor& picture) {
  Tensor bytes(DType::kUInt8, picture.shape());
  std::transform(picture.data<uint16_t>(), picture.data<uint16_t>() + picture.size(), bytes.data<uint8_t>(),
                 [](uint16_t sample) { return sample >> 8; });
  return bytes;
}

}  // namespace

bool IsPicture(std::string_view bytes) {
  using enum DataFormat;
  return IsWebp(bytes) || IsTiff(bytes) ||
         std::ranges::count(std::array{kPng, kJpeg, kGif, kBmp}, DetectDataFormat(bytes)) != 0;
}

Tensor DecodeAnyPicture(std::string_view bytes, int channels, bool full_depth, const Limits& limits) {
  if (IsWebp(bytes)) return ArrangePicture(DecodeWebp(bytes, limits), channels);
  if (!IsTiff(bytes)) return (full_depth ? DecodePictureAtFullDepth : DecodePicture)(bytes, channels, limits);
  const Tensor picture = Tiff(bytes).Decode(channels, limits);
  return full_depth || picture.dtype() == DType::kUInt8 ? picture : HighBytes(picture);
}

}  // namespace tfmini::cli

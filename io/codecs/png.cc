#include <png.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "io/codecs.h"
#include "io/codecs/error_trap.h"
#include "io/picture_tensor.h"

namespace tfmini {
namespace {

constexpr TypeSet kSampleTypes = {DType::kUInt8, DType::kUInt16};

[[noreturn]] void OnError(png_structp png, png_const_charp reason) {
  static_cast<ErrorTrap*>(png_get_error_ptr(png))->Escape(reason);
}

void IgnoreWarning(png_structp /*png*/, png_const_charp /*text*/) {}

void UseHostByteOrder(png_structp png) {
  if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
}

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap_, OnError, IgnoreWarning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  PictureHeader ReadHeader() {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, &rest_, Read);
    trap_.Run([&] { png_read_info(png_, info_); });
    PictureHeader header{png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                         png_get_channels(png_, info_)};
    if (png_get_bit_depth(png_, info_) == 16) header.dtype = DType::kUInt16;
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) header.exif.assign(exif, exif + size);
    return header;
  }

  Tensor Decode(const PngDecodeOptions& options) {
    const PictureHeader header = ReadHeader();
    int channels = options.channels;
    if (channels == 0 && png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) {
      channels = png_get_valid(png_, info_, PNG_INFO_tRNS) != 0 ? 4 : 3;
    }
    if (channels == 0) channels = header.channels;
    Tensor picture = AllocatePicture(options.dtype, header.height, header.width, channels);
    const size_t row_bytes = picture.byte_size() / header.height;
    auto* pixels = static_cast<png_bytep>(picture.raw_data());
    trap_.Run([&] {
      RequestLayout(channels, options);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != row_bytes) png_error(png_, "its pixels cannot be converted as asked");
      for (int pass = 0; pass < passes; ++pass) {
        for (int64_t y = 0; y < header.height; ++y) png_read_row(png_, pixels + y * row_bytes, nullptr);
      }
    });
    return picture;
  }

 private:
  static void Read(png_structp png, png_bytep target, size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (size > rest.size()) png_error(png, "the file is cut off");
    // libpng allocates what a chunk's header claims, but for the pixels, which it takes as they come.
    const bool is_header = (png_get_io_state(png) & PNG_IO_MASK_LOC) == PNG_IO_CHUNK_HDR && size == 8;
    if (is_header && rest.substr(4, 4) != "IDAT" &&
        png_get_uint_32(reinterpret_cast<png_const_bytep>(rest.data())) > rest.size() - size) {
      png_error(png, "the file is cut off: a chunk passes its end");
    }
    std::memcpy(target, rest.data(), size);
    rest.remove_prefix(size);
  }

  void RequestLayout(int channels, const PngDecodeOptions& options) {
    png_set_expand(png_);  // Palettes to RGB, few bits to 8, and a transparent colour to alpha.
    if (channels % 2 == 0) {
      const int bits = options.unscaled_alpha ? std::min<int>(png_get_bit_depth(png_, info_), 8) : 8;
      png_set_add_alpha(png_, ((1 << bits) - 1) * 0x101, PNG_FILLER_AFTER);
    } else {
      png_set_strip_alpha(png_);
    }
    const bool has_color = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0;
    if (has_color && channels < 3) png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (!has_color && channels >= 3) png_set_gray_to_rgb(png_);
    if (options.dtype == DType::kUInt8) {
      png_set_strip_16(png_);
    } else {
      png_set_expand_16(png_);
      UseHostByteOrder(png_);
    }
  }

  ErrorTrap trap_{"cannot decode the PNG"};
  std::string_view rest_;
  png_structp png_;
  png_infop info_;
};

class PngWriter {
 public:
  PngWriter()
      : png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, &trap_, OnError, IgnoreWarning)),
        info_(png_create_info_struct(png_)) {}
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  std::string Encode(const Tensor& picture, int compression) {
    static constexpr int kColorTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                          PNG_COLOR_TYPE_RGB_ALPHA};
    if (info_ == nullptr) throw std::bad_alloc();
    const size_t row_bytes = picture.byte_size() / picture.dim(0);
    const auto* pixels = static_cast<png_const_bytep>(picture.raw_data());
    trap_.Run([&] {
      png_set_write_fn(png_, &bytes_, Append, [](png_structp /*png*/) {});
      png_set_compression_level(png_, compression);
      png_set_compression_mem_level(png_, 9);
      png_set_IHDR(png_, info_, picture.dim(1), picture.dim(0), picture.dtype() == DType::kUInt8 ? 8 : 16,
                   kColorTypes[picture.dim(2) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      png_write_info(png_, info_);
      UseHostByteOrder(png_);
      for (int64_t y = 0; y < picture.dim(0); ++y) png_write_row(png_, pixels + y * row_bytes);
      png_write_end(png_, nullptr);
    });
    return std::move(bytes_);
  }

 private:
  static void Append(png_structp png, png_bytep data, size_t size) {
    if (!TryAppend(*static_cast<std::string*>(png_get_io_ptr(png)), data, size)) png_error(png, "out of memory");
  }

  ErrorTrap trap_{"cannot encode the PNG"};
  std::string bytes_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

PictureHeader ReadPngHeader(std::string_view bytes) { return PngReader(bytes).ReadHeader(); }

Tensor DecodePng(std::string_view bytes, const PngDecodeOptions& options) {
  if (options.channels < 0 || options.channels > 4) Fail("a PNG gives 1 to 4 channels, not {}", options.channels);
  if (!kSampleTypes.contains(options.dtype)) Fail("a PNG gives uint8 or uint16, not {}", options.dtype);
  return PngReader(bytes).Decode(options);
}

std::string EncodePng(const Tensor& picture, int compression) {
  RequirePicture(picture, kSampleTypes);
  if (compression < -1 || compression > 9) Fail("the compression must lie in [-1, 9], but is {}", compression);
  return PngWriter().Encode(picture, compression);
}

}  // namespace tfmini

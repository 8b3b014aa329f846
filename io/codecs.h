// Picture codecs that work in memory, for tfmini/io.h and for the image ops. A picture is [height, width, channels],
// as stored: EXIF rotation is not applied here. Failures throw Error, with kUnsupported in a build without the codecs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tfmini/tensor.h"

namespace tfmini {

struct PictureHeader {
  int64_t height = 0;
  int64_t width = 0;
  int channels = 0;             // As stored: 1 for a palette, 4 for CMYK.
  std::string exif;             // From the TIFF header on. Empty if there is none.
  DType dtype = DType::kUInt8;  // Or uint16, if the samples need it.
};

enum class DctMethod { kFast, kAccurate };

struct PictureWindow {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;
};

struct JpegDecodeOptions {
  int channels = 0;  // 1 or 3, or 0 to follow the file. CMYK becomes RGB.
  int ratio = 1;     // Shrinks by 1, 2, 4 or 8, rounding the size up.
  DctMethod dct_method = DctMethod::kAccurate;
  bool fancy_upsampling = true;
  bool allow_truncated = false;  // Fills in what a cut-off file lacks.
  // Decodes only this part of the shrunk picture. Its first and last columns may differ a little from the whole's.
  std::optional<PictureWindow> window;
};

struct JpegEncodeOptions {
  int quality = 95;  // 0 to 100.
  bool progressive = false;
  bool optimize_size = false;
  bool chroma_downsampling = true;
  bool density_per_cm = false;  // Otherwise per inch.
  int x_density = 300;
  int y_density = 300;
  std::string xmp_metadata;
};

PictureHeader ReadJpegHeader(std::string_view bytes);
Tensor DecodeJpeg(std::string_view bytes, const JpegDecodeOptions& options = {});
// Takes uint8 with 1 or 3 channels.
std::string EncodeJpeg(const Tensor& picture, const JpegEncodeOptions& options = {});

struct PngDecodeOptions {
  int channels = 0;             // 1 to 4, or 0 to follow the file, where a palette gives 3, or 4 with transparency.
  DType dtype = DType::kUInt8;  // Or uint16.
  // An added alpha channel holds the file's largest sample, such as 15 for 4 bits, as it does in TensorFlow.
  bool unscaled_alpha = false;
};

PictureHeader ReadPngHeader(std::string_view bytes);
Tensor DecodePng(std::string_view bytes, const PngDecodeOptions& options = {});
// Takes uint8 or uint16 with 1 to 4 channels. `compression` is zlib's level, or -1 for its default.
std::string EncodePng(const Tensor& picture, int compression = -1);

// Gives [frames, height, width, 3], each frame drawn over the one before. As in TensorFlow, the size is that of the
// largest frame, and what nothing has covered is black.
Tensor DecodeGif(std::string_view bytes, bool first_frame_only = false);

// For uncompressed files of 8, 24 or 32 bits; it needs no codec library. `channels` is 3, 4, the file's own or 0 for
// that. As in TensorFlow, 8-bit samples are grey levels, unless it `uses_palette`, and then also reads files of 1 and 4
// bits.
Tensor DecodeBmp(std::string_view bytes, int channels = 0, bool uses_palette = false);

// The orientation tag of PictureHeader::exif, from 1 to 8. Where it is absent or invalid, 1: upright.
int ExifOrientation(std::string_view exif);

}  // namespace tfmini

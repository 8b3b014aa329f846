#include <algorithm>
#include <cstdio>
#include <vector>

// jpeglib.h needs <cstdio>, and jerror.h needs jpeglib.h.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "io/codecs.h"
#include "io/codecs/error_trap.h"
#include "io/picture_tensor.h"

namespace tfmini {
namespace {

constexpr int kMetadataMarker = JPEG_APP0 + 1;
constexpr std::string_view kExifPrefix("Exif\0\0", 6);
constexpr std::string_view kXmpPrefix("http://ns.adobe.com/xap/1.0/\0", 29);
constexpr int kMaxScans = 500;  // Each one passes over the whole picture. Encoders write about ten.

// Replaces libjpeg's handlers, which print and exit.
struct JpegErrors : jpeg_error_mgr {
  explicit JpegErrors(const char* task) : jpeg_error_mgr(), trap(task) {
    jpeg_std_error(this);
    error_exit = OnError;
    emit_message = OnMessage;
  }

  [[noreturn]] static void OnError(j_common_ptr codec) {
    auto& errors = *static_cast<JpegErrors*>(codec->err);
    char reason[JMSG_LENGTH_MAX];
    errors.format_message(codec, reason);
    errors.trap.Escape(errors.reached_end ? "the file is cut off" : reason);
  }

  // A file of one scan that lacks only its end marker is whole. With several scans, that cannot be told.
  static void OnMessage(j_common_ptr codec, int /*level*/) {
    auto& errors = *static_cast<JpegErrors*>(codec->err);
    if (errors.msg_code == JWRN_JPEG_EOF) errors.reached_end = true;
    const bool lacks_pixels =
        errors.has_several_scans || errors.msg_code == JWRN_HIT_MARKER || errors.msg_code == JWRN_MUST_RESYNC;
    if (errors.reached_end && lacks_pixels && !errors.allow_truncated) OnError(codec);
  }

  ErrorTrap trap;
  bool allow_truncated = false;
  bool has_several_scans = false;
  bool reached_end = false;
};

// Adobe's programs store the inks inverted.
void ConvertInks(const uint8_t* cmyk, bool inverted, int64_t width, int channels, uint8_t* row) {
  for (int64_t x = 0; x < width; ++x, cmyk += 4) {
    const auto light = [&](int ink) { return inverted ? cmyk[ink] : 255 - cmyk[ink]; };
    const int rgb[] = {light(0) * light(3) / 255, light(1) * light(3) / 255, light(2) * light(3) / 255};
    if (channels == 1) {
      *row++ = (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;
    } else {
      for (const int value : rgb) *row++ = value;
    }
  }
}

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) { codec_.err = &errors_; }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&codec_); }

  PictureHeader ReadHeader() {
    errors_.trap.Run([&] {
      jpeg_create_decompress(&codec_);
      jpeg_mem_src(&codec_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&codec_, kMetadataMarker, 0xffff);
      jpeg_read_header(&codec_, TRUE);
    });
    PictureHeader header{codec_.image_height, codec_.image_width, codec_.num_components};
    for (auto* marker = codec_.marker_list; marker != nullptr && header.exif.empty(); marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifPrefix)) header.exif = data.substr(kExifPrefix.size());
    }
    return header;
  }

  Tensor Decode(const JpegDecodeOptions& options) {
    const PictureHeader header = ReadHeader();
    const int channels = options.channels != 0 ? options.channels : (header.channels == 1 ? 1 : 3);
    // A progressive file is buffered at its full size, whatever the ratio.
    CheckPictureSize(header.height, header.width, header.channels);
    const bool has_inks = codec_.jpeg_color_space == JCS_CMYK || codec_.jpeg_color_space == JCS_YCCK;
    codec_.out_color_space = has_inks ? JCS_CMYK : (channels == 1 ? JCS_GRAYSCALE : JCS_RGB);
    codec_.scale_num = 1;
    codec_.scale_denom = options.ratio;
    codec_.dct_method = options.dct_method == DctMethod::kFast ? JDCT_IFAST : JDCT_ISLOW;
    codec_.do_fancy_upsampling = options.fancy_upsampling ? TRUE : FALSE;
    codec_.progress = &progress_;
    errors_.allow_truncated = options.allow_truncated;
    errors_.trap.Run([&] {
      errors_.has_several_scans = jpeg_has_multiple_scans(&codec_) != FALSE;
      jpeg_start_decompress(&codec_);
    });

    const PictureWindow window =
        options.window.value_or(PictureWindow{0, 0, codec_.output_height, codec_.output_width});
    const int64_t margin = options.window ? CropColumns(window) : 0;
    Tensor picture = AllocatePicture(DType::kUInt8, window.height, window.width, channels);
    std::vector<uint8_t> line(size_t{codec_.output_width} * codec_.output_components);
    errors_.trap.Run([&] {
      for (int64_t y = -window.top; y < window.height; ++y) {
        JSAMPROW target = line.data();
        if (jpeg_read_scanlines(&codec_, &target, 1) != 1) errors_.trap.Escape("the file is cut off");
        if (y < 0) continue;
        const uint8_t* pixels = line.data() + margin * codec_.output_components;
        uint8_t* row = picture.data<uint8_t>() + y * window.width * channels;
        if (has_inks) {
          ConvertInks(pixels, codec_.saw_Adobe_marker != FALSE, window.width, channels, row);
        } else {
          std::copy_n(pixels, window.width * channels, row);
        }
      }
    });
    return picture;
  }

 private:
  // Returns how many columns libjpeg decodes to the left of the window, since it starts at a block.
  int64_t CropColumns(const PictureWindow& window) {
    if (window.top < 0 || window.height <= 0 || window.height > codec_.output_height - window.top || window.left < 0 ||
        window.width <= 0 || window.width > codec_.output_width - window.left) {
      Fail("the window of {} rows and {} columns at ({}, {}) does not lie in the picture of {} rows and {} columns",
           window.height, window.width, window.top, window.left, codec_.output_height, codec_.output_width);
    }
    auto left = static_cast<JDIMENSION>(window.left);
    auto width = static_cast<JDIMENSION>(window.width);
    errors_.trap.Run([&] { jpeg_crop_scanline(&codec_, &left, &width); });
    return window.left - left;
  }

  static void LimitScans(j_common_ptr codec) {
    if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number <= kMaxScans) return;
    static_cast<JpegErrors*>(codec->err)->trap.Escape("it has more than 500 scans");
  }

  std::string_view bytes_;
  JpegErrors errors_{"cannot decode the JPEG"};
  jpeg_progress_mgr progress_{LimitScans};
  jpeg_decompress_struct codec_{};
};

struct StringDestination : jpeg_destination_mgr {
  StringDestination() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr codec) { Flush(codec, 0); };
    empty_output_buffer = [](j_compress_ptr codec) -> boolean {
      Flush(codec, kBufferBytes);
      return TRUE;
    };
    term_destination = [](j_compress_ptr codec) { Flush(codec, kBufferBytes - codec->dest->free_in_buffer); };
  }

  static void Flush(j_compress_ptr codec, size_t count) {
    auto& self = *static_cast<StringDestination*>(codec->dest);
    if (!TryAppend(self.bytes, self.buffer, count)) static_cast<JpegErrors*>(codec->err)->trap.Escape("out of memory");
    self.next_output_byte = self.buffer;
    self.free_in_buffer = kBufferBytes;
  }

  static constexpr size_t kBufferBytes = 4096;
  JOCTET buffer[kBufferBytes] = {};
  std::string bytes;
};

class JpegWriter {
 public:
  JpegWriter() { codec_.err = &errors_; }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() { jpeg_destroy_compress(&codec_); }

  std::string Encode(const Tensor& picture, const JpegEncodeOptions& options) {
    const std::string xmp = std::string(kXmpPrefix) + options.xmp_metadata;
    errors_.trap.Run([&] {
      jpeg_create_compress(&codec_);
      codec_.dest = &destination_;
      Configure(picture.shape(), options);
      jpeg_start_compress(&codec_, TRUE);
      if (!options.xmp_metadata.empty()) {
        jpeg_write_marker(&codec_, kMetadataMarker, reinterpret_cast<const JOCTET*>(xmp.data()), xmp.size());
      }
      for (int64_t y = 0; y < picture.dim(0); ++y) {
        auto* row = const_cast<JSAMPROW>(picture.data<uint8_t>() + y * picture.dim(1) * picture.dim(2));
        jpeg_write_scanlines(&codec_, &row, 1);
      }
      jpeg_finish_compress(&codec_);
    });
    return std::move(destination_.bytes);
  }

 private:
  void Configure(const Shape& shape, const JpegEncodeOptions& options) {
    codec_.image_height = shape[0];
    codec_.image_width = shape[1];
    codec_.input_components = static_cast<int>(shape[2]);
    codec_.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec_);
    jpeg_set_quality(&codec_, options.quality, TRUE);
    if (options.progressive) jpeg_simple_progression(&codec_);
    codec_.optimize_coding = options.optimize_size ? TRUE : FALSE;
    codec_.density_unit = options.density_per_cm ? 2 : 1;
    codec_.X_density = options.x_density;
    codec_.Y_density = options.y_density;
    if (!options.chroma_downsampling) codec_.comp_info[0].h_samp_factor = codec_.comp_info[0].v_samp_factor = 1;
  }

  JpegErrors errors_{"cannot encode the JPEG"};
  StringDestination destination_;
  jpeg_compress_struct codec_{};
};

}  // namespace

PictureHeader ReadJpegHeader(std::string_view bytes) { return JpegReader(bytes).ReadHeader(); }

Tensor DecodeJpeg(std::string_view bytes, const JpegDecodeOptions& options) {
  if (options.channels != 0 && options.channels != 1 && options.channels != 3) {
    Fail("a JPEG gives 1 or 3 channels, not {}", options.channels);
  }
  if (options.ratio != 1 && options.ratio != 2 && options.ratio != 4 && options.ratio != 8) {
    Fail("the ratio must be 1, 2, 4 or 8, but is {}", options.ratio);
  }
  return JpegReader(bytes).Decode(options);
}

std::string EncodeJpeg(const Tensor& picture, const JpegEncodeOptions& options) {
  RequirePicture(picture, {DType::kUInt8});
  if (picture.dim(2) % 2 == 0) Fail("a JPEG takes 1 or 3 channels, but the picture has shape {}", picture.shape());
  if (options.quality < 0 || options.quality > 100) {
    Fail("the quality must lie in [0, 100], but is {}", options.quality);
  }
  return JpegWriter().Encode(picture, options);
}

}  // namespace tfmini

// Stands in for io/codecs/ in a build without the codec libraries.
#include "core/errors.h"
#include "io/codecs.h"

namespace tfmini {
namespace {

[[noreturn]] void FailWithoutCodec(std::string_view format) {
  Fail(ErrorCode::kUnsupported,
       "this build of tfmini has no {} codec; install the packages in scripts/packages.txt and configure with "
       "-DTFMINI_WITH_CODECS=ON",
       format);
}

}  // namespace

PictureHeader ReadJpegHeader(std::string_view /*bytes*/) { FailWithoutCodec("JPEG"); }
Tensor DecodeJpeg(std::string_view /*bytes*/, const JpegDecodeOptions& /*options*/) { FailWithoutCodec("JPEG"); }
std::string EncodeJpeg(const Tensor& /*picture*/, const JpegEncodeOptions& /*options*/) { FailWithoutCodec("JPEG"); }

PictureHeader ReadPngHeader(std::string_view /*bytes*/) { FailWithoutCodec("PNG"); }
Tensor DecodePng(std::string_view /*bytes*/, const PngDecodeOptions& /*options*/) { FailWithoutCodec("PNG"); }
std::string EncodePng(const Tensor& /*picture*/, int /*compression*/) { FailWithoutCodec("PNG"); }

Tensor DecodeGif(std::string_view /*bytes*/, bool /*first_frame_only*/) { FailWithoutCodec("GIF"); }

int ExifOrientation(std::string_view /*exif*/) { FailWithoutCodec("EXIF"); }

}  // namespace tfmini

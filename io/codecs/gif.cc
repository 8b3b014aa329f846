#include <gif_lib.h>

#include <algorithm>
#include <vector>

#include "core/tensors.h"
#include "io/codecs.h"
#include "io/picture_tensor.h"

namespace tfmini {
namespace {

struct Frame {
  int64_t left;
  int64_t top;
  int64_t height;
  int64_t width;
  int transparent;
  std::vector<GifColorType> palette;
  std::vector<GifPixelType> pixels;
};

// Reads record by record, so that each size is checked before it takes memory.
class GifReader {
 public:
  explicit GifReader(std::string_view bytes) : rest_(bytes) {
    int error = 0;
    file_ = DGifOpen(&rest_, Read, &error);
    if (file_ == nullptr) FailWith(error);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(file_, nullptr); }

  Tensor Decode(bool first_frame_only) {
    for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != TERMINATE_RECORD_TYPE;) {
      // A file may end between frames without its trailer.
      if (rest_.empty() && !frames_.empty()) break;
      Check(DGifGetRecordType(file_, &record));
      if (record == EXTENSION_RECORD_TYPE) ReadExtension();
      if (record == IMAGE_DESC_RECORD_TYPE) ReadFrame();
    }
    if (frames_.empty()) Fail("cannot decode the GIF: it has no frame");
    Tensor film(DType::kUInt8, {first_frame_only ? 1 : std::ssize(frames_), height_, width_, 3});
    const int64_t size = height_ * width_ * 3;
    for (int64_t i = 0; i < film.dim(0); ++i) {
      if (i > 0) CopyElements(film, (i - 1) * size, film, i * size, size);
      Draw(frames_[i], film.data<uint8_t>() + i * size);
    }
    return film;
  }

 private:
  static int Read(GifFileType* file, GifByteType* target, int size) {
    auto& rest = *static_cast<std::string_view*>(file->UserData);
    const size_t count = rest.copy(reinterpret_cast<char*>(target), size);
    rest.remove_prefix(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void FailWith(int error) const {
    const char* reason = rest_.empty() ? "the file is cut off" : GifErrorString(error);
    Fail("cannot decode the GIF: {}", reason != nullptr ? reason : "it is damaged");
  }

  void Check(int status) const {
    if (status != GIF_OK) FailWith(file_->Error);
  }

  void ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;
    Check(DGifGetExtension(file_, &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) Check(DGifGetExtensionNext(file_, &block));
  }

  void ReadFrame() {
    Check(DGifGetImageDesc(file_));
    const GifImageDesc& image = file_->Image;
    const ColorMapObject* palette = image.ColorMap != nullptr ? image.ColorMap : file_->SColorMap;
    if (palette == nullptr) Fail("cannot decode the GIF: frame {} has no palette", frames_.size());
    CheckPictureSize(image.Height, image.Width, 3);
    height_ = std::max<int64_t>(height_, image.Height);
    width_ = std::max<int64_t>(width_, image.Width);
    CheckPictureSize(height_ * (std::ssize(frames_) + 1), width_, 3);
    Frame frame{image.Left, image.Top, image.Height, image.Width, transparent_};
    transparent_ = NO_TRANSPARENT_COLOR;
    frame.palette.assign(palette->Colors, palette->Colors + palette->ColorCount);
    frame.pixels.resize(frame.height * frame.width);
    const auto read_rows = [&](int64_t first, int64_t step) {
      for (int64_t y = first; y < frame.height; y += step) {
        Check(DGifGetLine(file_, frame.pixels.data() + y * frame.width, image.Width));
      }
    };
    read_rows(0, image.Interlace ? 8 : 1);
    for (int step = 8; image.Interlace && step > 1; step /= 2) read_rows(step / 2, step);
    frames_.push_back(std::move(frame));
  }

  void Draw(const Frame& frame, uint8_t* canvas) const {
    for (int64_t y = 0; y < std::min(frame.height, height_ - frame.top); ++y) {
      for (int64_t x = 0; x < std::min(frame.width, width_ - frame.left); ++x) {
        const int index = frame.pixels[y * frame.width + x];
        if (index == frame.transparent) continue;
        if (index >= std::ssize(frame.palette)) {
          Fail("cannot decode the GIF: it uses colour {} of a palette of {}", index, frame.palette.size());
        }
        uint8_t* pixel = canvas + ((frame.top + y) * width_ + frame.left + x) * 3;
        pixel[0] = frame.palette[index].Red;
        pixel[1] = frame.palette[index].Green;
        pixel[2] = frame.palette[index].Blue;
      }
    }
  }

  std::string_view rest_;
  GifFileType* file_;
  std::vector<Frame> frames_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

}  // namespace

Tensor DecodeGif(std::string_view bytes, bool first_frame_only) { return GifReader(bytes).Decode(first_frame_only); }

}  // namespace tfmini

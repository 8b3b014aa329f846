#include <libexif/exif-data.h>

#include <memory>
#include <new>

#include "io/codecs.h"

namespace tfmini {

int ExifOrientation(std::string_view exif) {
  constexpr int kUpright = 1;
  constexpr size_t kMaxBytes = 0xfffe;  // All that libexif reads.
  if (exif.empty()) return kUpright;
  const std::string block = std::string("Exif\0\0", 6).append(exif.substr(0, kMaxBytes));
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return kUpright;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : kUpright;
}

}  // namespace tfmini

#include "importers/gzip.h"

#include "core/errors.h"

namespace tfmini {

FileBytes GunzipHead(std::string_view packed, size_t count) {
  const Inflated result = Inflate(packed, Packing::kGzip, count);  // Like gzip itself, this ignores padding.
  if (!result.fault.empty()) {
    Fail(ErrorCode::kInvalidModel, "the gzip data is {}; download or copy the file again", result.fault);
  }
  return result.data;
}

FileBytes Gunzip(std::string_view packed) {
  FileBytes file = GunzipHead(packed, kMaxUnpackedBytes + 1);
  if (file.bytes.size() > kMaxUnpackedBytes) {
    Fail(ErrorCode::kResourceExhausted, "the gzip data unpacks to more than the limit of {} GiB",
         kMaxUnpackedBytes >> 30);
  }
  return file;
}

}  // namespace tfmini

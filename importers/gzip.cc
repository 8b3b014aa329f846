#include "importers/gzip.h"

#include "core/errors.h"
#include "core/work.h"

namespace tfmini {

FileBytes GunzipHead(std::string_view packed, size_t count) {
  const Inflated result = Inflate(packed, Packing::kGzip, count);  // Like gzip itself, this ignores padding.
  if (!result.fault.empty()) {
    Fail(ErrorCode::kInvalidModel, "the gzip data is {}; download or copy the file again", result.fault);
  }
  return result.data;
}

FileBytes Gunzip(std::string_view packed) {
  const uint64_t most = CurrentLimits().unpacked_bytes;
  FileBytes file = GunzipHead(packed, most + 1);
  if (file.bytes.size() > most) FailPastLimit(&Limits::unpacked_bytes, "what the gzip data unpacks to");
  return file;
}

}  // namespace tfmini

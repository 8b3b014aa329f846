#include "core/files.h"
#include "core/work.h"
#include "io/npy.h"
#include "tfmini/io.h"

namespace tfmini {

std::string ReadBytes(const std::filesystem::path& path, const Limits& limits) {
  const Work work(limits);
  return ReadContent(path.string());
}

void WriteBytes(const std::filesystem::path& path, std::string_view bytes) {
  WriteFileAtomically(path.string(), bytes);
}

DataFormat DetectDataFormat(std::string_view bytes) {
  if (bytes.starts_with(kNpyMagic)) return DataFormat::kNpy;
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) return DataFormat::kNpz;
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return DataFormat::kPng;
  if (bytes.starts_with("\xff\xd8\xff")) return DataFormat::kJpeg;
  return DataFormat::kUnknown;
}

}  // namespace tfmini

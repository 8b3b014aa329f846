#include <algorithm>

#include "core/archive.h"
#include "core/boundary.h"
#include "core/files.h"
#include "core/text_encoding.h"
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

Tensor DecodeLines(std::string_view bytes, const Limits& limits) try {
  const Work work(limits);
  const FileBytes text = DecodeText({bytes, nullptr});
  std::vector<std::string> lines;
  MemoryCharge charge;
  for (std::string_view rest = text.bytes; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    charge.Resize(charge.bytes() + sizeof(std::string) + line.size());
    lines.emplace_back(line);
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  }
  return Tensor::From({std::ssize(lines)}, lines);
} catch (...) {
  RethrowAsError("reading the lines");
}

DataFormat DetectDataFormat(std::string_view bytes) {
  if (bytes.starts_with(kNpyMagic)) return DataFormat::kNpy;
  if (IsZip(bytes)) return DataFormat::kNpz;
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return DataFormat::kPng;
  if (bytes.starts_with("\xff\xd8\xff")) return DataFormat::kJpeg;
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return DataFormat::kGif;
  if (bytes.starts_with("BM")) return DataFormat::kBmp;
  return DataFormat::kUnknown;
}

}  // namespace tfmini

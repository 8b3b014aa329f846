#include "core/text_encoding.h"

#include <optional>

#include "core/code_points.h"
#include "core/errors.h"

namespace tfmini {
namespace {

// No value if the bytes are not UTF-16.
std::optional<FileBytes> FromUtf16(std::string_view bytes, bool big_endian) {
  auto text = std::make_shared<std::string>();
  text->reserve(bytes.size() / 2);
  CodePointReader reader(bytes, big_endian ? Encoding::kUtf16BigEndian : Encoding::kUtf16LittleEndian);
  while (!reader.done()) {
    const int32_t code = reader.Next();
    if (code == kMalformed) return std::nullopt;
    AppendCodePoint(code, Encoding::kUtf8, *text);
  }
  return FileBytes{*text, text};
}

bool IsAsciiText(char c) { return (c >= ' ' && c <= '~') || c == '\t' || c == '\n' || c == '\r'; }

}  // namespace

FileBytes DecodeText(FileBytes file) {
  const std::string_view bytes = file.bytes;
  if (bytes.starts_with("\xef\xbb\xbf")) {
    file.bytes.remove_prefix(3);
  } else if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    std::optional<FileBytes> text = FromUtf16(bytes.substr(2), bytes[0] == '\xfe');
    if (!text) Fail(ErrorCode::kInvalidModel, "the file is marked as UTF-16 text, but is cut off or damaged");
    return *std::move(text);
  } else if (bytes.size() >= 4) {
    const int high = bytes[0] == 0 ? 0 : 1;
    if (bytes[high] == 0 && bytes[high + 2] == 0 && IsAsciiText(bytes[1 - high]) && IsAsciiText(bytes[3 - high])) {
      return FromUtf16(bytes, high == 0).value_or(file);
    }
  }
  return file;
}

}  // namespace tfmini

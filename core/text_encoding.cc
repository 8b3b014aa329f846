#include "core/text_encoding.h"

#include <optional>

#include "core/errors.h"

namespace tfmini {
namespace {

void AppendUtf8(uint32_t code, std::string& text) {
  const int continuations = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint32_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  text.push_back(static_cast<char>(kLeads[continuations] | code >> (6 * continuations)));
  for (int i = continuations - 1; i >= 0; --i) text.push_back(static_cast<char>(0x80 | (code >> (6 * i) & 0x3f)));
}

// No value if the bytes are not UTF-16.
std::optional<FileBytes> FromUtf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  auto text = std::make_shared<std::string>();
  text->reserve(bytes.size() / 2);
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xf800) == 0xd800) {
      at += 2;
      if (code >= 0xdc00 || at == bytes.size() || (unit(at) & 0xfc00) != 0xdc00) return std::nullopt;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    AppendUtf8(code, *text);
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

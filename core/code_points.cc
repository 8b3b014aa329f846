#include "core/code_points.h"

#include "core/errors.h"

namespace tfmini {
namespace {

using namespace std::string_view_literals;
using enum Encoding;

constexpr int32_t kHighSurrogates = 0xD800;
constexpr int32_t kLowSurrogates = 0xDC00;
constexpr int32_t kFirstSupplementary = 0x10000;

void AppendBigEndian(int32_t unit, int width, std::string& bytes) {
  for (int i = width - 1; i >= 0; --i) bytes += static_cast<char>(unit >> (8 * i));
}

}  // namespace

Encoding EncodingNamed(std::string_view name) {
  constexpr std::pair<std::string_view, Encoding> kNames[] = {
      {"utf8", kUtf8},
      {"utf16", kUtf16},
      {"utf16be", kUtf16BigEndian},
      {"utf16le", kUtf16LittleEndian},
      {"utf32", kUtf32},
      {"utf32be", kUtf32BigEndian},
      {"utf32le", kUtf32LittleEndian},
      {"latin1", kLatin1},
      {"iso88591", kLatin1},
      {"ascii", kAscii},
      {"usascii", kAscii},
  };
  std::string plain;
  for (const char letter : name) {
    if (letter != '-' && letter != '_' && letter != ' ') plain += static_cast<char>(letter | ' ');
  }
  for (const auto& [known, encoding] : kNames) {
    if (plain == known) return encoding;
  }
  Fail(ErrorCode::kUnsupported, "the encoding '{}' is none of UTF-8, UTF-16, UTF-32, ISO-8859-1 and ASCII", name);
}

CodePointReader::CodePointReader(std::string_view bytes, Encoding encoding) : bytes_(bytes), encoding_(encoding) {
  if (encoding != kUtf16 && encoding != kUtf32) return;
  const bool wide = encoding == kUtf32;
  const bool little = bytes.starts_with(wide ? "\xFF\xFE\0\0"sv : "\xFF\xFE"sv);
  if (little || bytes.starts_with(wide ? "\0\0\xFE\xFF"sv : "\xFE\xFF"sv)) offset_ = wide ? 4 : 2;
  if (little) {
    encoding_ = wide ? kUtf32LittleEndian : kUtf16LittleEndian;
  } else {
    encoding_ = wide ? kUtf32BigEndian : kUtf16BigEndian;
  }
}

int32_t CodePointReader::Next() {
  if (encoding_ == kUtf8) return NextUtf8();
  if (encoding_ == kUtf16BigEndian || encoding_ == kUtf16LittleEndian) return NextUtf16();
  const int64_t unit = Unit(encoding_ == kLatin1 || encoding_ == kAscii ? 1 : 4);
  if (unit > (encoding_ == kAscii ? 127 : kLastCodePoint)) return kMalformed;
  return IsSurrogate(static_cast<int32_t>(unit)) ? kMalformed : static_cast<int32_t>(unit);
}

// kMalformed where the text ends inside the unit.
int64_t CodePointReader::Unit(size_t width) {
  const std::string_view bytes = bytes_.substr(offset_, width);
  offset_ += bytes.size();
  if (bytes.size() < width) return kMalformed;
  const bool little = encoding_ == kUtf16LittleEndian || encoding_ == kUtf32LittleEndian;
  int64_t unit = 0;
  for (size_t i = 0; i < width; ++i) unit = unit << 8 | static_cast<uint8_t>(bytes[little ? width - 1 - i : i]);
  return unit;
}

int32_t CodePointReader::NextUtf8() {
  const auto lead = static_cast<uint8_t>(bytes_[offset_++]);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return kMalformed;
  const int following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  // The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode.
  int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  int32_t code = lead & (0x3F >> following);
  for (int i = 0; i < following; ++i, ++offset_, low = 0x80, high = 0xBF) {
    const int byte = done() ? 0 : static_cast<uint8_t>(bytes_[offset_]);
    if (byte < low || byte > high) return kMalformed;
    code = code << 6 | (byte & 0x3F);
  }
  return code;
}

int32_t CodePointReader::NextUtf16() {
  const auto first = static_cast<int32_t>(Unit(2));
  if (!IsSurrogate(first)) return first;
  if (first >= kLowSurrogates) return kMalformed;
  const auto second = static_cast<int32_t>(Unit(2));
  if (IsSurrogate(second) && second >= kLowSurrogates) {
    return kFirstSupplementary + ((first - kHighSurrogates) << 10) + (second - kLowSurrogates);
  }
  if (second != kMalformed) offset_ -= 2;
  return kMalformed;
}

void AppendCodePoint(int32_t code, Encoding encoding, std::string& bytes) {
  if (code < 0 || code > kLastCodePoint || IsSurrogate(code)) code = kReplacementCharacter;
  if (encoding == kUtf32BigEndian) return AppendBigEndian(code, 4, bytes);
  if (encoding == kUtf16BigEndian) {
    if (code < kFirstSupplementary) return AppendBigEndian(code, 2, bytes);
    AppendBigEndian(kHighSurrogates + ((code - kFirstSupplementary) >> 10), 2, bytes);
    return AppendBigEndian(kLowSurrogates + (code & 0x3FF), 2, bytes);
  }
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < kFirstSupplementary ? 2 : 3;
  constexpr int kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  bytes += static_cast<char>(kLeads[following] | code >> (6 * following));
  for (int i = following - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace tfmini

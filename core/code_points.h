// Unicode code points to and from bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tfmini {

enum class Encoding : uint8_t {
  kUtf8,
  kUtf16BigEndian,
  kUtf32BigEndian,
  kUtf16LittleEndian,
  kUtf32LittleEndian,
  kUtf16,  // These two follow a byte order mark, and are big-endian without one.
  kUtf32,
  kLatin1,
  kAscii,
};

// Case and punctuation do not matter. Throws Error for an unknown name.
Encoding EncodingNamed(std::string_view name);

inline constexpr int32_t kMalformed = -1;
inline constexpr int32_t kReplacementCharacter = 0xFFFD;
inline constexpr int32_t kLastCodePoint = 0x10FFFF;
constexpr bool IsSurrogate(int32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

class CodePointReader {
 public:
  CodePointReader(std::string_view bytes, Encoding encoding);

  bool done() const { return offset_ >= bytes_.size(); }
  size_t offset() const { return offset_; }

  // The next code point, or kMalformed for the longest run of bytes that could have begun one. Not at the end.
  int32_t Next();

 private:
  int32_t NextUtf8();
  int32_t NextUtf16();
  int64_t Unit(size_t width);

  std::string_view bytes_;
  Encoding encoding_;
  size_t offset_ = 0;
};

// For UTF-8 and the big-endian encodings. What is no Unicode scalar value is written as U+FFFD.
void AppendCodePoint(int32_t code, Encoding encoding, std::string& bytes);

}  // namespace tfmini

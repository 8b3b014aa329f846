// Characters as tensorflow_text sees them. Its tables are those of Unicode 12.1, whatever the system's are.
#pragma once

#include <unicode/uchar.h>
#include <unicode/uniset.h>

#include <algorithm>
#include <string_view>

namespace tfmini::extension {

struct Character {
  UChar32 code;  // Negative for bytes that are not UTF-8.
  int32_t end;
};

// `position` is before the end.
inline Character CharacterAt(std::string_view text, int32_t position) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 code = 0;
  U8_NEXT(bytes, position, static_cast<int32_t>(text.size()), code);  // NOLINT
  return {code, position};
}

// Of the first character, by its first byte alone. The text is not empty.
inline size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  return std::min<size_t>(text.size(), lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
}

// Those that later versions added. They count as unassigned.
const icu::UnicodeSet& LaterCharacters();

inline bool IsSpace(UChar32 code) { return u_isUWhiteSpace(code) != 0; }
inline bool IsPunctuation(UChar32 code) { return u_ispunct(code) != 0 && LaterCharacters().contains(code) == 0; }
// 0, which stands for "other" or "no", for a later character.
int32_t PropertyOf(UChar32 code, UProperty property);

// Calls visit(begin, end) for the runs between the characters whose bit is set in `spaces`.
template <class Visit>
void ForEachWord(std::string_view text, std::string_view spaces, const Visit& visit) {
  int32_t begin = -1;
  for (int32_t at = 0; at < std::ssize(text);) {
    const auto [code, end] = CharacterAt(text, at);
    const bool is_space = code >= 0 && code / 8 < std::ssize(spaces) && ((spaces[code / 8] >> (code % 8)) & 1) != 0;
    if (is_space && begin >= 0) visit(begin, at);
    if (is_space || begin < 0) begin = is_space ? -1 : at;
    at = end;
  }
  if (begin >= 0) visit(begin, static_cast<int32_t>(text.size()));
}

void RequireSuccess(UErrorCode status);

}  // namespace tfmini::extension

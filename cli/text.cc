#include "cli/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

namespace tfmini::cli {
namespace {

// A longer cell pushes the rest of its own line aside, and not the whole column.
constexpr size_t kMaxColumnWidth = 48;

struct Character {
  char32_t code;
  size_t bytes;
};

// No value unless the text starts with valid UTF-8.
std::optional<Character> FirstCharacter(std::string_view text) {
  int32_t code = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  if (bytes <= 0) return std::nullopt;
  return Character{static_cast<char32_t>(code), static_cast<size_t>(bytes)};
}

bool IsHarmless(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) { return code >= first && code <= last; };
  const bool is_control = code < 0x20 || within(0x7f, 0x9f);
  const bool reorders = code == 0x61c || within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return !is_control && !reorders;
}

size_t CharacterCount(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string Escaped(std::string_view text, std::string_view kept) {
  std::string result;
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    const size_t bytes = character ? character->bytes : 1;
    if (character && (IsHarmless(character->code) || kept.find(text[0]) != std::string_view::npos)) {
      result += text.substr(0, bytes);
    } else if (text[0] == '\n') {
      result += "\\n";
    } else if (bytes == 1) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned>(static_cast<uint8_t>(text[0])));
    } else {
      result += fmt::format("\\u{:04x}", static_cast<uint32_t>(character->code));
    }
    text.remove_prefix(bytes);
  }
  return result;
}

std::string Joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string ShapeText(const PartialShape& shape) { return shape ? shape->ToString() : "unknown shape"; }

std::string TableText(const Table& table, std::string_view alignment) {
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = CharacterCount(Escaped(row[i]));
      if (width <= kMaxColumnWidth) widths[i] = std::max(widths[i], width);
    }
  }
  std::string text;
  for (const auto& row : table) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Escaped(row[i]);
      const std::string padding(widths[i] - std::min(widths[i], CharacterCount(cell)), ' ');
      line.append("  ").append(i < alignment.size() && alignment[i] == 'r' ? padding + cell : cell + padding);
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace tfmini::cli

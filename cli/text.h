// Small pieces of text handling for the terminal.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tfmini/shape.h"

namespace tfmini::cli {

// Spells out what could steer a terminal: control characters, marks that reorder text, and invalid UTF-8.
// The characters in `kept` stay.
std::string Escaped(std::string_view text, std::string_view kept = "");

std::string Joined(const std::vector<std::string>& parts, std::string_view separator);

// Such as "1 node" or "2 nodes".
std::string Counted(int64_t count, std::string_view noun);

std::string ShapeText(const PartialShape& shape);

// No value unless the whole text is a T.
template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

using Table = std::vector<std::vector<std::string>>;

// Indented lines with escaped, aligned cells. `alignment` has an 'l' or an 'r' for each column; the default is 'l'.
std::string TableText(const Table& table, std::string_view alignment = "");

}  // namespace tfmini::cli

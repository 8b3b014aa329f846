#include "extensions/text/piece_model.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

using Piece = PieceModel::Proto::Piece;
constexpr std::string_view kReplacementCharacter = "\ufffd";

bool Splits(const Piece& piece) {
  return piece.type() == Piece::NORMAL || piece.type() == Piece::USER_DEFINED || piece.type() == Piece::UNUSED;
}

// Of a piece such as "<0x4F>".
char ByteOf(std::string_view piece) {
  uint8_t byte = 0;
  if (piece.size() == 6) std::from_chars(&piece[3], &piece[5], byte, 16);
  if (piece != fmt::format("<0x{:02X}>", byte)) FailDamaged();
  return static_cast<char>(byte);
}

// The first character, or U+FFFD for one byte.
std::pair<std::string_view, size_t> Mended(std::string_view text) {
  const auto [code, end] = CharacterAt(text.substr(0, 4), 0);
  return {code < 0 ? kReplacementCharacter : text.substr(0, end), code < 0 ? 1 : end};
}

}  // namespace

bool PrefixMap::Add(std::string_view key, int32_t value) {
  Edge* last = nullptr;
  for (const char label : key) {
    const uint32_t node = last != nullptr ? last->to : 0;
    last = &edges_[SlotOf(node, label)];
    if (last->to == 0) *last = {.from = node, .to = nodes_++, .value = -1, .label = label};
  }
  return last != nullptr && std::exchange(last->value, value) < 0;
}

int32_t PrefixMap::Find(std::string_view key) const {
  int32_t found = -1;
  ForEachPrefix(key, [&](int32_t value, size_t length) { found = length == key.size() ? value : -1; });
  return found;
}

PieceModel::PieceModel(const Context& context, std::string_view bytes) {
  Parse(context, bytes, "the SentencePiece model", proto_);
  size_t splitting = 0;
  size_t reserved = 0;
  size_t user_defined = 0;
  for (const Piece& piece : proto_.pieces()) {
    (Splits(piece) ? splitting : reserved) += piece.text().size();
    if (piece.type() == Piece::USER_DEFINED) user_defined += piece.text().size();
  }
  bytes_ = 48 * (splitting + reserved + user_defined) + uint64_t{96} * size() + 2 * bytes.size();
  context.CountMemory(bytes_);
  splitting_ = PrefixMap(splitting);
  reserved_ = PrefixMap(reserved);
  user_defined_ = PrefixMap(user_defined);
  for (int32_t id = 0; id < size(); ++id) {
    const Piece& each = piece(id);
    if (!(Splits(each) ? splitting_ : reserved_).Add(each.text(), id) || std::isnan(each.score())) FailDamaged();
    if (each.type() == Piece::USER_DEFINED) user_defined_.Add(each.text(), id);
    if (each.type() == Piece::UNKNOWN && std::exchange(unknown_id_, id) >= 0) FailDamaged();
    if (each.type() == Piece::BYTE) ByteOf(each.text());
    if (each.type() != Piece::NORMAL) continue;
    lowest_score_ = std::min(lowest_score_, each.score());
    highest_score_ = std::max(highest_score_, each.score());
  }
  if (unknown_id_ < 0) Fail("the SentencePiece model has no piece for unknown text");
  normalizer_ = ReadRules(proto_.normalizer());
  denormalizer_ = ReadRules(proto_.denormalizer());
}

// A character map is its trie's size, the trie, and the replacements.
PieceModel::Rules PieceModel::ReadRules(const Proto::Normalizer& normalizer) {
  const std::string_view map = normalizer.character_map();
  Rules rules{.options = &normalizer, .trie = {}, .replacements = {}};
  if (map.empty()) return rules;
  uint32_t size = 0;
  std::memcpy(&size, map.data(), std::min(sizeof size, map.size()));
  if (size < sizeof size || size + sizeof size > map.size()) FailDamaged();
  rules.trie.resize(size / sizeof size);
  std::memcpy(rules.trie.data(), &map[sizeof size], rules.trie.size() * sizeof size);
  rules.replacements = map.substr(sizeof size + size);
  return rules;
}

const Piece& PieceModel::piece(int32_t id) const {
  if (id < 0 || id >= size()) Fail("token {} is not among the {} of the vocabulary", id, size());
  return proto_.pieces(id);
}

int32_t PieceModel::IdOf(std::string_view text) const {
  if (const int32_t id = reserved_.Find(text); id >= 0) return id;
  const int32_t id = splitting_.Find(text);
  return id >= 0 ? id : unknown_id_;
}

size_t PieceModel::UserPieceLength(std::string_view text) const {
  size_t longest = 0;
  user_defined_.ForEachPrefix(text, [&](int32_t /*id*/, size_t length) { longest = length; });
  return longest;
}

PieceModel::Replacement PieceModel::Replace(const Rules& rules, std::string_view text) const {
  size_t consumed = &rules == &normalizer_ ? UserPieceLength(text) : 0;
  if (consumed > 0) return {text.substr(0, consumed), consumed};
  size_t offset = 0;
  Trie(std::span(rules.trie)).ForEachPrefix(text, [&](size_t value, size_t length) {
    offset = value;
    consumed = length;
  });
  if (consumed == 0) return Mended(text);
  if (offset >= rules.replacements.size()) FailDamaged();
  return {rules.replacements.substr(offset, rules.replacements.find('\0', offset) - offset), consumed};
}

NormalText PieceModel::Apply(const Rules& rules, std::string_view input, Growth& growth) const {
  const bool squeezes = rules.options->squeezes_spaces();
  const std::string_view space = rules.options->escapes_spaces() ? kEscapedSpace : " ";
  const bool adds_last = &rules == &normalizer_ && options().space_is_suffix();
  NormalText result;
  size_t at = 0;
  const auto append = [&](std::string_view text) {
    growth.Add(64 * text.size());  // With what splitting it takes.
    for (const char byte : text) {
      result.text += byte;
      result.origins.push_back(static_cast<int32_t>(at));
    }
  };
  while (squeezes && at < input.size()) {
    const auto [text, consumed] = Replace(rules, input.substr(at));
    if (text != " ") break;
    at += consumed;
  }
  if (at == input.size()) return result;
  result.text.reserve(2 * input.size());
  result.origins.reserve(2 * input.size());
  if (rules.options->adds_space() && !adds_last) append(space);
  for (bool skips_spaces = squeezes; at < input.size();) {
    auto [text, consumed] = Replace(rules, input.substr(at));
    while (skips_spaces && text.starts_with(' ')) text.remove_prefix(1);
    for (const char& byte : text) append(byte == ' ' ? space : std::string_view(&byte, 1));
    if (!text.empty()) skips_spaces = squeezes && text.back() == ' ';
    at += consumed;
  }
  while (squeezes && result.text.ends_with(space)) {
    result.text.resize(result.text.size() - space.size());
    at = result.origins[result.text.size()];
    result.origins.resize(result.text.size());
  }
  if (rules.options->adds_space() && adds_last) append(space);
  result.origins.push_back(static_cast<int32_t>(at));
  return result;
}

NormalText PieceModel::Normalize(std::string_view text, Growth& growth) const {
  return Apply(normalizer_, text, growth);
}

std::string PieceModel::Decode(const Texts& pieces, Growth& growth) const {
  const bool drops_first_space = proto_.normalizer().adds_space() || proto_.normalizer().squeezes_spaces();
  std::string text;
  std::string bytes;
  const auto append = [&](std::string_view more) {
    growth.Add(more.size());
    text += more;
  };
  const auto append_bytes = [&] {
    for (size_t at = 0; at < bytes.size();) {
      const auto [character, consumed] = Mended(std::string_view(bytes).substr(at));
      append(character);
      at += consumed;
    }
    bytes.clear();
  };
  for (std::string_view written : pieces) {
    const Piece& each = piece(IdOf(written));
    if (each.type() == Piece::BYTE) {
      bytes += ByteOf(written);
      continue;
    }
    append_bytes();
    if (each.type() == Piece::UNKNOWN) append(written == each.text() ? options().unknown_surface() : written);
    if (!Splits(each)) continue;
    if (text.empty() && drops_first_space && written.starts_with(kEscapedSpace)) written.remove_prefix(3);
    for (size_t at = 0; (at = written.find(kEscapedSpace)) != std::string_view::npos; written.remove_prefix(at + 3)) {
      append(written.substr(0, at));
      append(" ");
    }
    append(written);
  }
  append_bytes();
  return denormalizer_.trie.empty() ? text : Apply(denormalizer_, text, growth).text;
}

}  // namespace tfmini::extension

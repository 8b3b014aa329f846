// Splitting at the matches of a pattern, which is most of the work of BERT's tokeniser.
#include <re2/re2.h>

#include <array>

#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"

namespace tfmini::extension {
namespace {

re2::StringPiece PieceOf(std::string_view text) { return {text.data(), text.size()}; }

// Returns whether it changed.
bool Compile(const std::string& pattern, std::unique_ptr<RE2>& regex) {
  if (regex && regex->ok() && regex->pattern() == pattern) return false;
  regex = std::make_unique<RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) Fail("the pattern '{}' is invalid: {}", pattern, regex->error());
  return true;
}

// Then the delimiter is the whole match, which RE2 finds much faster than a group.
bool IsOneGroup(const std::string& pattern) {
  return pattern.starts_with('(') && !pattern.starts_with("(?") && pattern.ends_with(')') &&
         RE2(pattern.substr(1, pattern.size() - 2), RE2::Quiet).ok();
}

class RegexSplitter {
 public:
  explicit RegexSplitter(Context& /*context*/) {}

  void Compute(Context& context) {
    if (Compile(TextOf(context, 1), delimiter_)) group_ = IsOneGroup(delimiter_->pattern()) ? 0 : 1;
    if (Compile(TextOf(context, 2), kept_)) {
      for (size_t byte = 0; byte < keeps_byte_.size(); ++byte) {
        keeps_byte_[byte] = RE2::FullMatch(std::string(1, static_cast<char>(byte)), *kept_);
      }
    }
    const Texts texts = TextsOf(context, 0);
    const TokenRows rows(context, texts, 60, [&](int64_t i, TokenList& list) { Split(texts[i], list); });
    rows.PutTexts(0);
    rows.PutOffsets(1);
    rows.PutRowSplits(3);
  }

 private:
  bool Keeps(std::string_view delimiter) const {
    if (kept_->pattern().empty()) return false;
    return delimiter.size() == 1 ? keeps_byte_[static_cast<uint8_t>(delimiter[0])]
                                 : RE2::FullMatch(PieceOf(delimiter), *kept_);
  }

  void Split(std::string_view text, TokenList& list) const {
    text = text.substr(0, text.find('\0'));  // As in tensorflow_text.
    const auto add = [&](std::string_view token) {
      const int64_t begin = token.data() - text.data();
      list.Add(token, begin, begin + std::ssize(token));
    };
    std::string_view rest = text;
    re2::StringPiece groups[2];
    while (delimiter_->NumberOfCapturingGroups() > 0 &&
           delimiter_->Match(PieceOf(rest), 0, rest.size(), RE2::UNANCHORED, groups, group_ + 1)) {
      const std::string_view delimiter(groups[group_].data(), groups[group_].size());
      const size_t consumed = groups[0].data() + groups[0].size() - rest.data();
      if (consumed == 0) Fail("the pattern '{}' matches the empty string", delimiter_->pattern());
      if (delimiter.data() == nullptr) Fail("the pattern '{}' matches without its first group", delimiter_->pattern());
      if (delimiter.data() != rest.data()) add(rest.substr(0, delimiter.data() - rest.data()));
      if (Keeps(delimiter)) add(delimiter);
      rest.remove_prefix(consumed);
    }
    if (!rest.empty()) add(rest);
  }

  std::unique_ptr<RE2> delimiter_;
  std::unique_ptr<RE2> kept_;
  int group_ = 1;
  std::array<bool, 256> keeps_byte_{};
};

}  // namespace

void AddRegexSplitter(Ops& ops) {
  Declare(ops, "RegexSplitWithOffsets", "input: string; delim_regex_pattern: string; keep_delim_regex_pattern: string",
          "tokens: string; begin_offsets: int64; end_offsets: int64; row_splits: int64", "", std::vector(4, kVector))
      .Cpu<RegexSplitter>();
}

}  // namespace tfmini::extension

// Wordpiece in linear time (Song et al., 2021). Where the trie has no edge for a character, the node names the tokens
// that are then complete, and the node to go on from.
#include <algorithm>

#include "extensions/text/flat_model.h"
#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"
#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

// Punctuation, all ASCII symbols and the CJK ideographs are words by themselves.
bool StandsAlone(UChar32 code) {
  constexpr std::pair<UChar32, UChar32> kRanges[] = {
      {'!', '/'},       {':', '@'},       {'[', '`'},         {'{', '~'},         {0x3400, 0x4dbf},
      {0x4e00, 0x9fff}, {0xf900, 0xfaff}, {0x20000, 0x2a6df}, {0x2a700, 0x2ceaf}, {0x2f800, 0x2fa1f}};
  return std::ranges::any_of(kRanges, [code](auto range) { return code >= range.first && code <= range.second; }) ||
         (code >= 0x80 && IsPunctuation(code));
}

// Matches one word, which starts at `begin`.
class Matcher {
 public:
  // `first` is the first token that GiveUp replaces.
  Matcher(const fb::Wordpiece& model, const Trie& trie, std::string_view text, int32_t begin, TokenList& list,
          size_t& first)
      : model_(model), trie_(trie), text_(text), begin_(begin), done_(begin), list_(list), first_(first) {}

  // False if no piece goes on with these bytes.
  bool Take(std::string_view bytes) {
    while (!trie_.Follow(node_, bytes)) {
      if (!FallBack()) return false;
    }
    return true;
  }

  void Finish(int32_t end) {
    // Without a suffix mark a word's tokens stay open here, and tensorflow_text drops them if the next word is unknown.
    if (node_ == 0) return;
    if (node_ == model_.suffix_root() && list_.size() == first_) {  // The word is the suffix mark.
      const auto* tokens = model_.tokens_of_suffix_mark();
      if (tokens == nullptr || (tokens->size() == 1 && IdOf(tokens->Get(0)) == model_.unknown_id())) return GiveUp(end);
      for (const int32_t token : *tokens) Emit(token);
    }
    while (node_ != model_.suffix_root() && node_ != model_.punctuation_node()) {
      if (!FallBack()) return GiveUp(end);
    }
    first_ = list_.size();
  }

  void GiveUp(int32_t end) {
    list_.Truncate(first_);
    list_.Add(ViewOf(model_.unknown_token()), begin_, end, model_.unknown_id());
    first_ = list_.size();
  }

 private:
  // A token has 8 bits for its length less one, 22 for its id, and one that marks a suffix.
  static int32_t IdOf(int32_t token) { return (token >> 8) & 0x3fffff; }

  // Each call moves on in the text, so no model makes a loop endless.
  void Emit(int32_t token) {
    const std::string_view mark = ViewOf(model_.suffix_mark());
    const bool is_first = done_ == begin_;
    const int64_t end = done_ + (token & 0xff) + 1 + (is_first && token >> 30 != 0 ? std::ssize(mark) : 0);
    if (end > std::ssize(text_)) FailDamaged();
    list_.Add(is_first ? "" : mark, done_, end, IdOf(token));
    list_.Extend(IdOf(token) == model_.unknown_id() ? ViewOf(model_.unknown_token()) : text_.substr(done_, end - done_),
                 end);
    done_ = end;
  }

  bool FallBack() {
    const fb::Fallback& fallback = *At(model_.fallbacks(), node_);
    if (const int32_t token = trie_.ValueAt(node_); token >= 0) {
      Emit(token);
    } else if (fallback.node() == UINT32_MAX) {
      return false;
    } else {
      for (uint32_t i = 0; i <= (fallback.pops() & 0xff); ++i) Emit(At(model_.pops(), (fallback.pops() >> 8) + i));
    }
    node_ = fallback.node();
    return true;
  }

  const fb::Wordpiece& model_;
  const Trie& trie_;
  std::string_view text_;
  int32_t begin_;
  int64_t done_;
  TokenList& list_;
  size_t& first_;
  uint32_t node_ = 0;
};

void SplitWord(const fb::Wordpiece& model, const Trie& trie, std::string_view word, TokenList& list) {
  const auto size = static_cast<int32_t>(word.size());
  if (size == 0) return;
  size_t first = list.size();
  Matcher matcher(model, trie, word, 0, list, first);
  const auto take = [&matcher](const char& byte) { return matcher.Take({&byte, 1}); };
  size <= model.longest_word() && std::ranges::all_of(word, take) ? matcher.Finish(size) : matcher.GiveUp(size);
}

void SplitText(const fb::Wordpiece& model, const Trie& trie, std::string_view text, TokenList& list) {
  const auto size = static_cast<int32_t>(text.size());
  Character next = {0, 0};
  size_t first = list.size();
  for (int32_t at = 0; at < size;) {
    const int32_t begin = at;
    Matcher matcher(model, trie, text, begin, list, first);
    UChar32 before = 0;
    for (; at < size; at = next.end) {
      before = next.code;
      next = CharacterAt(text, at);
      if (next.end - begin > model.longest_word() || !matcher.Take(text.substr(at, next.end - at))) break;
    }
    if (at == size || IsSpace(next.code)) {
      matcher.Finish(at);
      at = next.end;
    } else if (StandsAlone(next.code) || (at > 0 && StandsAlone(before))) {
      at > begin ? matcher.Finish(at) : matcher.GiveUp(at = next.end);
    } else {
      for (at = next.end; at < size; at = CharacterAt(text, at).end) {
        if (const UChar32 code = CharacterAt(text, at).code; IsSpace(code) || StandsAlone(code)) break;
      }
      matcher.GiveUp(at);
    }
  }
}

void Tokenize(Context& context) {
  const FlatModel<fb::Wordpiece> model(context, 1);
  const Trie trie(model->trie());
  const Texts texts = TextsOf(context, 0);
  const auto split = model->splits_words() ? SplitText : SplitWord;
  const TokenRows rows(context, texts, 25, [&](int64_t i, TokenList& list) { split(*model, trie, texts[i], list); });
  rows.PutTexts(0);
  rows.Put(1, &Token::id);
  rows.PutRowSplits(2);
  rows.PutOffsets(3);
}

void JoinPieces(Context& context) {
  const FlatModel<fb::Wordpiece> model(context, 2);
  if (!model->can_detokenize()) Fail("the tokeniser was built without support_detokenization");
  Detokenize(context, 0, [&](int64_t id, bool is_first, std::string& text) {
    const std::string_view piece = model.Word(id);
    if (At(model->is_suffix(), id) != 0) {
      if (is_first) text += ViewOf(model->suffix_mark());
    } else if (!is_first) {
      text += ' ';
    }
    text += piece;
  });
}

}  // namespace

void AddFastWordpiece(Ops& ops) {
  Declare(
      ops, "FastWordpieceTokenizeWithOffsets", "input_values: string; wp_model: uint8",
      "output_subwords: string; output_ids: int64; output_row_splits: int64; start_values: int64; end_values: int64",
      "", std::vector(5, kVector))
      .Cpu(Tokenize);
  Declare(ops, "TFText>FastWordpieceDetokenize", "input_values: int32; input_row_splits: int64; wp_model: uint8",
          "output_words: string", "", {kVector})
      .Cpu(JoinPieces);
}

}  // namespace tfmini::extension

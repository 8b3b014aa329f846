// Wordpiece: each word becomes its longest prefixes that a lookup table has.
#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"
#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

class Wordpiece {
 public:
  explicit Wordpiece(Context& context)
      : suffix_mark_(context.String("suffix_indicator")),
        unknown_token_(context.String("unknown_token")),
        longest_word_(context.Int("max_bytes_per_word")),
        longest_piece_(context.Int("max_chars_per_token")),
        uses_unknown_(context.Bool("use_unknown_token")),
        splits_unknown_(context.Bool("split_unknown_characters")),
        gives_splits_(context.String("output_row_partition_type") == "row_splits") {}

  void Compute(Context& context) const {
    const Texts words = TextsOf(context, 0);
    const auto* ids = context.TableValues(1).data<int64_t>();
    const TokenRows rows(context, words, 30, [&](int64_t i, TokenList& list) { Split(context, ids, words[i], list); });
    rows.PutTexts(0);
    gives_splits_ ? rows.PutRowSplits(1) : rows.PutRowLengths(1);
    rows.PutOffsets(2);
  }

 private:
  void Split(const Context& context, const int64_t* ids, std::string_view word, TokenList& list) const {
    const auto size = static_cast<int32_t>(word.size());
    const std::string_view unknown = uses_unknown_ ? unknown_token_ : word;
    // The end is that of the unknown token, as in tensorflow_text.
    if (size > longest_word_) return list.Add(unknown, 0, std::ssize(unknown));
    const auto is_known = [&](std::string_view piece) {
      const int64_t row = context.TableFind(1, piece.data(), piece.size());
      return row >= 0 && ids != nullptr && ids[row] != -1;
    };
    if (size > 0 && (longest_piece_ <= 0 || size <= longest_piece_) && is_known(word)) return list.Add(word, 0, size);

    const size_t first = list.size();
    std::vector<int32_t> ends;
    std::string piece;
    for (int32_t begin = 0; begin < size; begin = ends.back()) {
      ends.assign(1, CharacterAt(word, begin).end);
      while (ends.back() < size && std::ssize(ends) != longest_piece_)
        ends.push_back(CharacterAt(word, ends.back()).end);
      const size_t marked = begin > 0 ? suffix_mark_.size() : 0;
      piece.assign(suffix_mark_, 0, marked).append(word, begin, ends.back() - begin);
      bool is_found = is_known(piece);
      for (; !is_found && ends.size() > 1; is_found = is_known(piece)) {
        if (ends.size() % 256 == 0) context.ThrowIfStopped();
        ends.pop_back();
        piece.resize(marked + ends.back() - begin);
      }
      if (!is_found && !splits_unknown_) {
        list.Truncate(first);
        return list.Add(unknown, 0, size);
      }
      if (!is_found && uses_unknown_) piece.replace(marked, piece.size(), unknown_token_);
      list.Add(piece, begin, ends.back());
    }
  }

  std::string suffix_mark_;
  std::string unknown_token_;
  int64_t longest_word_;   // In bytes.
  int64_t longest_piece_;  // In characters; 0 means any.
  bool uses_unknown_;
  bool splits_unknown_;
  bool gives_splits_;
};

}  // namespace

void AddWordpiece(Ops& ops) {
  Declare(ops, "WordpieceTokenizeWithOffsets", "input_values: string; vocab_lookup_table: resource",
          "output_values: string; output_row_lengths: int64; start_values: int64; limit_values: int64",
          "suffix_indicator: string; max_bytes_per_word: int; max_chars_per_token: int = 0; use_unknown_token: bool;"
          "unknown_token: string; split_unknown_characters: bool = false;"
          "output_row_partition_type: {'row_lengths', 'row_splits'} = 'row_lengths'",
          std::vector(4, kVector))
      .Stateful()
      .Cpu<Wordpiece>();
}

}  // namespace tfmini::extension

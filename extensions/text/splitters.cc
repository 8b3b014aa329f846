// Splitting at white space, between scripts, by a network's labels and into bytes.
#include <unicode/uscript.h>

#include <algorithm>

#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"
#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

void PutTokens(const TokenRows& rows) {
  rows.PutTexts(0);
  rows.PutRowSplits(1);
  rows.PutOffsets(2);
}

void SplitAtSpaces(Context& context) {
  const Texts texts = TextsOf(context, 0);
  const std::string spaces = TextOf(context, 1);
  PutTokens(TokenRows(context, texts, 10, [&](int64_t i, TokenList& list) {
    ForEachWord(texts[i], spaces, [&](int32_t begin, int32_t end) {
      // tensorflow_text drops only the last byte of the space that ends a word.
      if (end < std::ssize(texts[i])) end = CharacterAt(texts[i], end).end - 1;
      list.Add(texts[i].substr(begin, end - begin), begin, end);
    });
  }));
}

// A token is a run of code points of one class. Spaces are left out, unless `keeps_spaces`.
template <class ClassOf>
void SplitCodePoints(Context& context, bool keeps_spaces, const ClassOf& class_of) {
  const std::span<const int32_t> codes = ValuesOf<int32_t>(context, 0);
  const Integers splits = RowSplitsOf(context, 1, codes.size());
  Integers kept;
  Integers token_splits;
  Integers begins;
  Integers ends;
  Integers row_splits = {0};
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    bool is_open = false;
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      is_open = is_open && class_of(codes[i]) == class_of(codes[i - 1]);
      if (IsSpace(codes[i]) && !keeps_spaces) continue;
      if (!is_open) {
        token_splits.push_back(std::ssize(kept));
        begins.push_back(i - splits[row]);
        ends.emplace_back();
      }
      is_open = true;
      kept.push_back(codes[i]);
      ends.back() = i + 1 - splits[row];
    }
    row_splits.push_back(std::ssize(begins));
  }
  token_splits.push_back(std::ssize(kept));
  int64_t output = 0;
  for (const Integers* values : {&kept, &token_splits, &begins, &ends, &row_splits})
    PutIntegers(context, output++, *values);
}

void SplitScripts(Context& context) {
  const bool keeps_spaces = context.Bool("keep_whitespace");
  SplitCodePoints(context, keeps_spaces, [keeps_spaces](UChar32 code) {
    UErrorCode status = U_ZERO_ERROR;
    const UScriptCode script =
        LaterCharacters().contains(code) != 0 ? USCRIPT_UNKNOWN : uscript_getScript(code, &status);
    return std::pair(script, keeps_spaces && IsSpace(code));
  });
}

// starts(i, k) tells whether character k of text i starts a token. Row i has count_of(i) labels.
template <class CountOf, class Starts>
void SplitByLabels(Context& context, const Texts& texts, bool splits_at_spaces, const CountOf& count_of,
                   const Starts& starts) {
  PutTokens(TokenRows(context, texts, 20, [&](int64_t i, TokenList& list) {
    const std::string_view text = texts[i];
    const size_t first = list.size();
    bool after_space = false;
    for (int64_t at = 0, k = 0; at < std::ssize(text); ++k) {
      if (k >= count_of(i)) Fail("string {} has more characters than its {} labels", i, count_of(i));
      const std::string_view character = text.substr(at, CharacterLength(text.substr(at)));
      const int64_t end = at + std::ssize(character);
      const bool is_space = IsSpace(CharacterAt(character, 0).code);
      if (!is_space) {
        const bool is_new = list.size() == first || starts(i, k) || (after_space && splits_at_spaces);
        is_new ? list.Add(character, at, end) : list.Extend(character, end);
      }
      after_space = is_space;
      at = end;
    }
  }));
}

void SplitOrMerge(Context& context) {
  const Texts texts = TextsOf(context, 0);
  const std::span<const int32_t> labels = ValuesOf<int32_t>(context, 1);
  const Integers splits = RowSplitsOf(context, 2, labels.size());
  if (splits.size() != texts.size() + 1)
    Fail("there are {} strings, but {} rows of labels", texts.size(), splits.size() - 1);
  SplitByLabels(
      context, texts, context.Bool("force_split_at_break_character"),
      [&](int64_t i) { return splits[i + 1] - splits[i]; },
      [&](int64_t i, int64_t k) { return labels[splits[i] + k] == 0; });
}

void SplitByLogits(Context& context) {
  const Texts texts = TextsOf(context, 0);
  const InputTensor logits = context.input(1);
  if (logits.rank() != 3 || logits.dim(0) != std::ssize(texts) || logits.dim(2) != 2) {
    Fail("the logits must have shape [{},characters,2], but have {}", texts.size(), logits.ShapeText());
  }
  SplitByLabels(
      context, texts, ScalarOf<bool>(context, 2), [&](int64_t /*i*/) { return logits.dim(1); },
      [&](int64_t i, int64_t k) {
        const float* pair = logits.data<float>() + 2 * (i * logits.dim(1) + k);
        return pair[0] > pair[1];
      });
}

void SplitBytes(Context& context) {
  const Texts texts = TextsOf(context, 0);
  const TokenRows rows(context, texts, 5, [&](int64_t i, TokenList& list) {
    for (int64_t at = 0; at < std::ssize(texts[i]); ++at) list.Add("", at, at + 1, texts[i][at]);
  });
  rows.Put(0, &Token::id);
  rows.PutRowSplits(1);
  rows.PutOffsets(2);
}

void SplitByOffsets(Context& context) {
  const Texts texts = TextsOf(context, 0);
  const Integers begins = IntegersOf(context, 1);
  const Integers ends = IntegersOf(context, 2);
  const Integers splits = RowSplitsOf(context, 3, std::min(begins.size(), ends.size()));
  if (splits.size() != texts.size() + 1)
    Fail("there are {} strings, but {} rows of offsets", texts.size(), splits.size() - 1);
  const TokenRows rows(context, texts, 5, [&](int64_t i, TokenList& list) {
    for (int64_t k = splits[i]; k < splits[i + 1]; ++k) {
      if (begins[k] < 0 || begins[k] > ends[k] || ends[k] > std::ssize(texts[i])) {
        Fail("string {} has {} bytes, so there is none from {} to {}", i, texts[i].size(), begins[k], ends[k]);
      }
      list.Add(texts[i].substr(begins[k], ends[k] - begins[k]), 0, 0);
    }
  });
  rows.PutTexts(0);
  rows.PutRowSplits(1);
}

void Binarize(Context& context) {
  const Texts texts = TextsOf(context, 0);
  const int64_t length = context.Int("word_length");
  const int64_t bits = context.Int("bits_per_char");
  if (length < 0 || bits < 0 || length > INT32_MAX || bits > INT32_MAX)
    Fail("word_length or bits_per_char is out of range");
  const auto replacement = static_cast<UChar32>(context.Int("replacement_char"));
  auto* out = context.Allocate(0, {std::ssize(texts), length * bits}).data<float>();
  for (const std::string_view text : bits == 0 ? Texts() : texts) {
    int32_t at = 0;
    for (int64_t k = 0; k < length; ++k) {
      const Character character = at < std::ssize(text) ? CharacterAt(text, at) : Character{0, at};
      at = character.end;
      UChar32 code = character.code < 0 ? replacement : character.code;
      for (int64_t bit = 0; bit < bits; ++bit, code >>= 1) *out++ = static_cast<float>(code & 1);
    }
  }
}

}  // namespace

void AddSplitters(Ops& ops) {
  const std::vector<int> four(4, kVector);
  const std::vector<int> five(5, kVector);
  const std::string codes = "input_values: int32; input_splits: Tsplits";
  const std::string runs =
      "output_values: int32; output_values_inner_splits: Tsplits; output_offset_starts: int64;"
      "output_offset_limits: int64; output_outer_splits: Tsplits";
  const std::string offsets = "output_row_splits: int64; output_start_offsets: int32; output_end_offsets: int32";
  Declare(ops, "TFText>WhitespaceTokenizeWithOffsetsV2", "input_values: string; input_config: string",
          "output_tokens: string;" + offsets, "", four)
      .Cpu(SplitAtSpaces);
  Declare(ops, "WhitespaceTokenizeWithOffsets", codes, runs, kSplitsAttr, five).Cpu([](Context& context) {
    SplitCodePoints(context, false, IsSpace);
  });
  Declare(ops, "UnicodeScriptTokenizeWithOffsets", codes, runs, kSplitsAttr + "keep_whitespace: bool = false", five)
      .Cpu(SplitScripts);
  Declare(ops, "SplitMergeTokenizeWithOffsets", "input_values: string; labels: int32; row_splits: int32",
          "output_values: string; output_row_splits: int64; start_values: int64; limit_values: int64",
          "force_split_at_break_character: bool = true", four)
      .Cpu(SplitOrMerge);
  Declare(ops, "TokenizerFromLogits", "strings: string; logits: float; force_split_at_break_character: bool",
          "output_values: string; row_splits: int64; start_values: int64; limit_values: int64", "", four)
      .Cpu(SplitByLogits);
  Declare(ops, "TFText>ByteSplitWithOffsets", "input_values: string", "output_bytes: uint8;" + offsets, "", four)
      .Cpu(SplitBytes);
  Declare(ops, "TFText>ByteSplitByOffsets",
          "input_values: string; input_start_offsets: int32; input_end_offsets: int32; input_row_splits: int64",
          "output_values: string; output_row_splits: int64", "", {kVector, kVector})
      .Cpu(SplitByOffsets);
  Declare(ops, "TFText>Utf8Binarize", "input_tokens: string", "output_binarizations: float",
          "word_length: int; bits_per_char: int; replacement_char: int")
      .Cpu(Binarize);
}

}  // namespace tfmini::extension

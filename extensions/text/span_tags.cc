// Between labelled spans of text and a BOISE tag for each token: begin, outside, inside, single or end.
#include "extensions/text/ops.h"

namespace tfmini::extension {
namespace {

// Two inputs of offsets, with their row splits.
struct Ranges {
  Ranges(const Context& context, int64_t first_values, int64_t first_splits)
      : begins(IntegersOf(context, first_values)),
        ends(IntegersOf(context, first_values + 1)),
        splits(RowSplitsOf(context, first_splits, begins.size())) {
    RequireSameRows(context, first_splits + 1, ends.size());
  }
  void RequireSameRows(const Context& context, int64_t input, size_t size) const {
    if (RowSplitsOf(context, input, size) != splits) Fail("the row splits in input {} differ from those before", input);
  }

  Integers begins;
  Integers ends;
  Integers splits;
};

// Moves `span` past those that end within the token.
std::string TagOf(int64_t begin, int64_t end, const Ranges& spans, const Texts& types, int64_t& span, int64_t limit,
                  bool is_strict) {
  std::string tag = "O";
  for (; span < limit && end > spans.begins[span]; ++span) {
    const int64_t from = spans.begins[span];
    const int64_t to = spans.ends[span];
    if (begin >= to) continue;
    const std::string type(types[span]);
    if (begin == from && end == to) {
      ++span;
      return "S-" + type;
    }
    if (begin <= from && end <= to) return is_strict && begin != from ? tag : "B-" + type;
    if (begin > from && end < to) return "I-" + type;
    if (begin >= from && is_strict && end != to) {
      ++span;
      return tag;
    }
    tag = (begin >= from ? "E-" : "B-") + type;
  }
  return tag;
}

void OffsetsToTags(Context& context) {
  const Ranges tokens(context, 0, 5);
  const Ranges spans(context, 2, 7);
  const Texts types = TextsOf(context, 4);
  spans.RequireSameRows(context, 9, types.size());
  if (spans.splits.size() != tokens.splits.size()) Fail("the tokens and the spans have different numbers of rows");
  const bool is_strict = ScalarOf<bool>(context, 10);
  std::vector<std::string> tags;
  Growth growth(context);
  for (size_t row = 0; row + 1 < tokens.splits.size(); ++row) {
    int64_t span = spans.splits[row];
    for (int64_t i = tokens.splits[row]; i < tokens.splits[row + 1]; ++i) {
      tags.push_back(TagOf(tokens.begins[i], tokens.ends[i], spans, types, span, spans.splits[row + 1], is_strict));
      growth.Add(tags.back().size());
    }
  }
  PutTexts(context, 0, tags);
}

void TagsToOffsets(Context& context) {
  const Ranges tokens(context, 0, 3);
  const Texts tags = TextsOf(context, 2);
  tokens.RequireSameRows(context, 5, tags.size());
  Integers begins;
  Integers ends;
  Integers splits = {0};
  std::vector<std::string> types;
  for (size_t row = 0; row + 1 < tokens.splits.size(); ++row) {
    bool is_open = false;
    for (int64_t i = tokens.splits[row]; i < tokens.splits[row + 1]; ++i) {
      const std::string_view role = tags[i].substr(0, 2);
      const bool is_last = role == "E-" || role == "S-";
      if (is_last || role == "B-" || role == "I-") {
        if (!is_open) {
          begins.push_back(tokens.begins[i]);
          ends.emplace_back();
          types.emplace_back();
        }
        types.back() = tags[i].substr(2);
        is_open = true;
      }
      is_open = is_open && !role.starts_with('O');
      if (is_open) ends.back() = tokens.ends[i];
      is_open = is_open && !is_last;
    }
    splits.push_back(std::ssize(begins));
  }
  PutIntegers(context, 0, begins);
  PutIntegers(context, 1, ends);
  PutTexts(context, 2, types);
  PutIntegers(context, 3, splits);
}

}  // namespace

void AddSpanTags(Ops& ops) {
  const std::string tokens = "input_token_begin_offsets: int32; input_token_end_offsets: int32;";
  const std::string splits = "input_token_begin_row_splits: int64; input_token_end_row_splits: int64;";
  Declare(ops, "TFText>OffsetsToBoiseTags",
          tokens + "input_span_begin_offsets: int32; input_span_end_offsets: int32; input_span_type: string;" + splits +
              "input_span_begin_row_splits: int64; input_span_end_row_splits: int64; input_span_type_row_splits: int64;"
              "input_use_strict_boundary_mode: bool",
          "output_boise_tags: string", "", {kVector})
      .Cpu(OffsetsToTags);
  Declare(ops, "TFText>BoiseTagsToOffsets",
          tokens + "input_boise_tags: string;" + splits + "input_boise_tags_row_splits: int64",
          "output_span_begin_offsets: int32; output_span_end_offsets: int32; output_span_type: string; "
          "output_row_splits: int64",
          "", std::vector(4, kVector))
      .Cpu(TagsToOffsets);
}

}  // namespace tfmini::extension

// Sentence fragments. One ends with a run of terminal punctuation, and the closing marks after that.
#include <unicode/ucnv.h>

#include <algorithm>

#include "extensions/text/ops.h"
#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

// What stands at a position, which is a token's number or a byte's.
struct Mark {
  bool terminal = false;
  bool ellipsis = false;
  bool closing = false;
  bool opens_bracket = false;
  bool closes_bracket = false;
  bool punctuation = false;
  bool acronym = false;
  bool emoticon = false;
  int64_t length = 1;

  bool is_trailing() const { return ellipsis || emoticon; }
};
using MarkAt = std::function<Mark(int64_t)>;

Mark MarkOf(UChar32 code) {
  const auto is_in = [code](std::u32string_view set) {
    return set.find(static_cast<char32_t>(code)) != std::u32string_view::npos;
  };
  const int32_t sentence = PropertyOf(code, UCHAR_SENTENCE_BREAK);
  const int32_t line = PropertyOf(code, UCHAR_LINE_BREAK);
  const bool closes_bracket = line == U_LB_CLOSE_PUNCTUATION || line == U_LB_CLOSE_PARENTHESIS || is_in(U">\ufd3f");
  return {.terminal = sentence == U_SB_ATERM || sentence == U_SB_STERM || is_in(U"\u037e\u055c\u055e\u17d4\u2026"),
          .ellipsis = code == 0x2026,
          .closing = closes_bracket || line == U_LB_QUOTATION || is_in(U"`\uff02\uff07"),
          .opens_bracket = line == U_LB_OPEN_PUNCTUATION || is_in(U"<\ufd3e"),
          .closes_bracket = closes_bracket,
          .punctuation = IsPunctuation(code) || PropertyOf(code, UCHAR_DASH) != 0 ||
                         PropertyOf(code, UCHAR_HYPHEN) != 0 || is_in(U"<>`~\u166d")};
}

// The length of the emoticon that the text starts with, or 0. The first that fits counts.
size_t EmoticonLength(std::string_view text) {
  constexpr std::string_view kEmoticons =
      R"x(:(:) :) :( :o) :] :3 :> =] =) :} :^) :-D :-))))) :-)))) :-))) :-)) :-) >:[ :-( :-c :c :-< :< :-[ :[ :{ ;( )x"
      R"x(:-|| :@ >:( :'-( :'( :'-) :') D:< >:O :-O :-o :* :-* :^* ;-) ;) *-) *) ;-] ;] ;^) :-, >:P :-P :p =p :-p :P )x"
      R"x(=P ;p ;-p ;P ;-P >:\ >:/ :-/ :-. :/ :\ =/ =\ :| :-| :$ :-# :# O:-) 0:-) 0:) 0;^) >:) >;) >:-) }:-) }:) )x"
      R"x(3:-) >_>^ ^<_< |;-) |-O :-J :-& :& #-) <3 8-) ^_^ :D =D O=) }=) B) B-) =| -_- o_o; u_u :-\ :s :S :-s :-S )x"
      R"x(;* ;-*=( >.< >:-( >=( ;_; T_T ='( >_< D: :o =o o.o :O =O O.O x_x X-( X( X-o X-O :X) (=^.^=) (=^..^=) )x"
      R"x(=^_^= -<@% (]:{ <\3 ~@~ 8'( XD DX )x";
  static const auto by_first_byte = [kEmoticons] {
    std::vector<Texts> lists(256);
    for (size_t at = 0, end = 0; at < kEmoticons.size(); at = end + 1) {
      end = kEmoticons.find(' ', at);
      lists[static_cast<uint8_t>(kEmoticons[at])].push_back(kEmoticons.substr(at, end - at));
    }
    return lists;
  }();
  for (const std::string_view emoticon : by_first_byte[static_cast<uint8_t>(text[0])]) {
    if (text.starts_with(emoticon)) return emoticon.size();
  }
  return 0;
}

Mark MarkOfText(std::string_view text) {
  if (text.empty()) return {};
  const auto [code, end] = CharacterAt(text, 0);
  Mark mark = MarkOf(code < 0 ? 0xfffd : code);
  if (mark.terminal || mark.closing) mark.length = end;
  if (text.starts_with("...")) {
    mark.ellipsis = true;
    mark.length = 3;
  }
  if (text.starts_with("''")) mark.length = 2;
  size_t letters = 0;
  while (letters + 1 < text.size() && text[letters] >= 'A' && text[letters] <= 'Z' && text[letters + 1] == '.')
    letters += 2;
  const size_t emoticon = EmoticonLength(text);
  mark.acronym = letters > 2;
  mark.emoticon = emoticon > 0;
  if (mark.acronym || mark.emoticon) mark.length = static_cast<int64_t>(mark.emoticon ? emoticon : letters);
  return mark;
}

struct Fragment {
  int64_t begin;
  int64_t terminal = -1;  // Where the terminal punctuation starts.
  int64_t closing = -1;   // Where it ends.
  int64_t end = begin;

  Fragment(const MarkAt& mark_at, int64_t start, int64_t size) : begin(start) {
    while (end < size) {
      const Mark mark = mark_at(end);
      if (terminal < 0) {
        if (mark.terminal || mark.acronym || mark.emoticon) terminal = end;
        if (terminal >= 0) closing = end + mark.length;
      } else if (closing == end && (mark.terminal || mark.emoticon)) {
        closing += mark.length;
      } else if (!(mark.closes_bracket || mark.is_trailing() || (mark.terminal && mark.closing))) {
        break;
      }
      end += mark.length;
    }
  }
};

// The columns of the outputs.
struct Fragments {
  enum Property : uint8_t { kTerminal = 1, kSeveralTerminals = 2, kClosesBracket = 4, kClosesSentenceBracket = 8 };

  // In text, positions are bytes; the search for a trailing mark then starts one further on.
  void Add(const Fragment& fragment, const MarkAt& mark_at, bool in_text, bool bracket_opened_sentence) {
    int64_t found = 0;
    int64_t terminal = fragment.terminal;
    if (terminal >= 0) {
      found = kTerminal;
      for (int64_t at = fragment.terminal; at < fragment.closing;) {
        const Mark mark = mark_at(at);
        if (at > fragment.terminal && mark.punctuation && !mark.is_trailing()) found |= kSeveralTerminals;
        at += mark.is_trailing() ? mark.length : 1;
      }
      for (int64_t at = fragment.closing; at < fragment.end; ++at) {
        if (mark_at(at).closes_bracket)
          found |= kClosesBracket | (bracket_opened_sentence ? kClosesSentenceBracket : 0);
      }
      int64_t after = fragment.closing;
      while (after > terminal && !mark_at(in_text ? after : after - 1).is_trailing()) --after;
      if (after != fragment.closing) terminal = after;
    }
    begins.push_back(fragment.begin);
    ends.push_back(fragment.end);
    properties.push_back(found);
    terminals.push_back(terminal);
    ++row_lengths.back();
  }

  void Put(Context& context) const {
    int64_t output = 0;
    for (const Integers* column : {&begins, &ends, &properties, &terminals, &row_lengths})
      PutIntegers(context, output++, *column);
  }

  Integers begins;
  Integers ends;
  Integers properties;
  Integers terminals;
  Integers row_lengths;
};

void BreakText(Context& context) {
  Fragments fragments;
  Growth growth(context);
  for (const std::string_view text : TextsOf(context, 0)) {
    const MarkAt mark_at = [text](int64_t at) { return MarkOfText(text.substr(at)); };
    fragments.row_lengths.push_back(0);
    for (int32_t at = 0; at < std::ssize(text);) {
      if (IsSpace(CharacterAt(text, at).code)) {
        ++at;
        continue;
      }
      growth.Add(4 * sizeof(int64_t));
      fragments.Add(Fragment(mark_at, at, std::ssize(text)), mark_at, true, false);
      at = static_cast<int32_t>(fragments.ends.back());
    }
  }
  fragments.Put(context);
}

Mark MarkOfToken(std::string_view word, int64_t properties, UConverter* converter) {
  constexpr int64_t kEmoticon = 0x80;
  constexpr int64_t kAcronym = 0x100;
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeString text(word.data(), static_cast<int32_t>(word.size()), converter, status);
  RequireSuccess(status);
  if (word.empty()) Fail("a token is empty");
  Mark mark = text.countChar32() == 1 ? MarkOf(text.char32At(0)) : Mark();
  if (word == "...") mark.terminal = mark.ellipsis = true;
  if (word == "''") mark.closing = true;
  mark.acronym = (properties & kAcronym) != 0 && word.ends_with('.');
  mark.emoticon = (properties & kEmoticon) != 0;
  return mark;
}

void BreakTokens(Context& context) {
  UErrorCode status = U_ZERO_ERROR;
  const std::string encoding = context.String("input_encoding");
  // With a slash, ICU would take the name for a file's.
  const icu::LocalUConverterPointer converter(
      encoding.find('/') == std::string::npos ? ucnv_open(encoding.c_str(), &status) : nullptr);
  if (converter.isNull() != 0) Fail("input_encoding is '{}', which is unknown", encoding);
  const Texts words = TextsOf(context, 3);
  const Integers properties = IntegersOf(context, 4);
  if (properties.size() != words.size())
    Fail("there are {} tokens, but {} properties", words.size(), properties.size());
  Fragments fragments;
  size_t next = 0;
  for (const int64_t length : IntegersOf(context, 0)) {
    if (static_cast<size_t>(length) > words.size() - next)
      Fail("the row lengths do not sum to the {} tokens", words.size());
    std::vector<Mark> marks;
    for (; std::ssize(marks) < length; ++next)
      marks.push_back(MarkOfToken(words[next], properties[next], converter.getAlias()));
    const MarkAt mark_at = [&marks](int64_t at) { return marks[at]; };
    fragments.row_lengths.push_back(0);
    bool bracket_opened_sentence = false;
    for (int64_t at = 0; at < length; at = fragments.ends.back()) {
      const Fragment fragment(mark_at, at, length);
      for (int64_t k = at; k < fragment.end; ++k) {
        if (marks[k].opens_bracket) bracket_opened_sentence = k == at;
      }
      fragments.Add(fragment, mark_at, false, bracket_opened_sentence);
    }
  }
  if (next != words.size()) Fail("the row lengths do not sum to the {} tokens", words.size());
  fragments.Put(context);
}

}  // namespace

void AddSentenceBreakers(Ops& ops) {
  const std::string outputs =
      "fragment_start: int64; fragment_end: int64; fragment_properties: int64; terminal_punc_token: int64;"
      "output_row_lengths: int64";
  Declare(ops, "SentenceFragmentsV2", "doc: string", outputs, "", std::vector(5, kVector)).Cpu(BreakText);
  Declare(ops, "SentenceFragments",
          "row_lengths: int64; token_start: int64; token_end: int64; token_word: string; token_properties: int64",
          outputs,
          "input_encoding: string; errors: {'strict', 'replace', 'ignore'} = 'replace'; replacement_char: int = 65533;"
          "replace_control_characters: bool = false",
          std::vector(5, kVector))
      .Cpu(BreakTokens);
}

}  // namespace tfmini::extension

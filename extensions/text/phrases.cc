// Tokens of one or more whole words, from a vocabulary of phrases.
#include <algorithm>
#include <random>

#include "extensions/text/flat_model.h"
#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"
#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

constexpr std::string_view kEndings[] = {".", ",", "!", "?", "'d", "'ll", "'m", "'re", "'s", "'t", "'ve"};

// With one space between words.
std::string Spaced(const fb::Phrases& model, std::string_view text) {
  std::string result;
  ForEachWord(text, ViewOf(model.spaces()), [&](int32_t begin, int32_t end) {
    if (end < std::ssize(text)) end = CharacterAt(text, end).end - 1;  // As in the whitespace tokeniser.
    const std::string_view word = text.substr(begin, end - begin);
    result.append(result.empty() ? "" : " ").append(word);
    const auto* ending = std::ranges::find_if(kEndings, [word](std::string_view tail) { return word.ends_with(tail); });
    if (model.splits_endings() && ending != std::end(kEndings)) result.insert(result.size() - ending->size(), " ");
  });
  return result;
}

// Takes the longest phrase, or by chance a shorter one where the model asks for that.
void Split(const fb::Phrases& model, std::string_view text, TokenList& list) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Trie trie(model.trie());
  while (!text.empty()) {
    int32_t found = -1;
    size_t size = std::min(text.find(' '), text.size());
    bool is_settled = false;
    trie.ForEachPrefix(text, [&](int32_t id, size_t length) {
      if (is_settled || (length < text.size() && text[length] != ' ')) return;
      found = id;
      size = length;
      is_settled = static_cast<int>(random() % 100) < model.early_stop_percent();
    });
    list.Add(found >= 0 ? text.substr(0, size) : ViewOf(model.unknown_token()), 0, 0,
             found >= 0 ? found : model.unknown_id());
    text.remove_prefix(std::min(size + 1, text.size()));
  }
}

void Tokenize(Context& context) {
  const FlatModel<fb::Phrases> model(context, 1);
  const Texts texts = TextsOf(context, 0);
  const TokenRows rows(context, texts, 30,
                       [&](int64_t i, TokenList& list) { Split(*model, Spaced(*model, texts[i]), list); });
  rows.PutTexts(0);
  rows.Put(1, &Token::id);
  rows.PutRowSplits(2);
}

void JoinPhrases(Context& context) {
  const FlatModel<fb::Phrases> model(context, 2);
  if (!model->can_detokenize()) Fail("the tokeniser was built without support_detokenization");
  Detokenize(context, 0, [&](int64_t id, bool is_first, std::string& text) {
    const std::string_view phrase = model.Word(id);
    const bool is_joined =
        model->splits_endings() ? text.empty() || std::ranges::count(kEndings, phrase) != 0 : is_first;
    text.append(is_joined ? "" : " ").append(phrase);
  });
}

}  // namespace

void AddPhrases(Ops& ops) {
  Declare(ops, "PhraseTokenize", "input_values: string; phrase_model: uint8",
          "output_subwords: string; output_ids: int64; output_row_splits: int64", "", std::vector(3, kVector))
      .Cpu(Tokenize);
  Declare(ops, "TFText>PhraseDetokenize", "input_values: int32; input_row_splits: int64; phrase_model: uint8",
          "output_words: string", "", {kVector})
      .Cpu(JoinPhrases);
}

}  // namespace tfmini::extension

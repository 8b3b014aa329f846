// Unicode normalisation, case folding, and the fast BERT normaliser's table.
#include <unicode/bytestream.h>
#include <unicode/edits.h>
#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "extensions/text/flat_model.h"
#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"
#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

struct OffsetMap {
  static const char* kind() { return "a map of offsets"; }
  icu::Edits edits;
};

const icu::Normalizer2& NormalizerFor(std::string form) {
  std::ranges::transform(form, form.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; });
  if (form != "NFC" && form != "NFD" && form != "NFKC" && form != "NFKD") {
    Fail("normalization_form is '{}', but must be NFC, NFD, NFKC or NFKD", form);
  }
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getInstance(
      nullptr, form[2] == 'K' ? "nfkc" : "nfc", form.back() == 'C' ? UNORM2_COMPOSE : UNORM2_DECOMPOSE, status);
  RequireSuccess(status);
  return *normalizer;
}

std::string Normalized(const icu::Normalizer2& normalizer, std::string_view text, icu::Edits* edits) {
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  const auto length = static_cast<int32_t>(text.size());
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) {
    normalizer.normalizeUTF8(0, {text.data(), length}, sink, edits, status);
  } else {
    static const std::unique_ptr<icu::UnicodeSet> known(LaterCharacters().cloneAsThawed()->complement().freeze());
    icu::FilteredNormalizer2(normalizer, *known).normalizeUTF8(0, {text.data(), length}, sink, edits, status);
  }
  RequireSuccess(status);
  return result;
}

std::string WithReplacementCharacters(std::string_view text) {
  std::string result;
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())}).toUTF8String(result);
}

// Bytes that are not UTF-8 stay as they are, unless it `mends` them.
void Normalize(Context& context, const icu::Normalizer2& normalizer, bool mends) {
  const Texts texts = TextsOf(context, 0);
  const Dims shape = context.input(0).shape();
  std::vector<std::unique_ptr<OffsetMap>> maps(context.output_count() > 1 ? texts.size() : 0);
  context.CountMemory(maps.size() * sizeof(OffsetMap));
  TokenRows(context, texts, 20, [&](int64_t i, TokenList& list) {
    if (!maps.empty()) maps[i] = std::make_unique<OffsetMap>();
    const std::string text = Normalized(normalizer, texts[i], maps.empty() ? nullptr : &maps[i]->edits);
    list.Add(mends ? WithReplacementCharacters(text) : text, 0, 0);
  }).PutTexts(0, shape);
  if (context.output_count() == 1) return;
  const OutputTensor handles = context.Allocate(1, shape);
  for (int64_t i = 0; i < std::ssize(maps); ++i) {
    context.SetObject(handles, std::move(maps[i]), sizeof(OffsetMap) + texts[i].size(), i);
  }
}

// tensorflow_text decomposes by way of UTF-16, and then gives no offsets.
void NormalizeToForm(Context& context) {
  const std::string form = context.String("normalization_form");
  Normalize(context, NormalizerFor(form), context.output_count() == 1 && (form.ends_with('D') || form.ends_with('d')));
}

void FoldCase(Context& context) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* folder = icu::Normalizer2::getNFKCCasefoldInstance(status);
  RequireSuccess(status);
  Normalize(context, *folder, false);
}

// Each row that has offsets takes the next map.
void FindSourceOffsets(Context& context) {
  const InputTensor maps = context.input(0);
  Integers offsets = IntegersOf(context, 1);
  const Integers splits = RowSplitsOf(context, 2, offsets.size());
  int64_t used = 0;
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    if (splits[row] == splits[row + 1]) continue;
    const OffsetMap* map = used < maps.size() ? context.GetObject<OffsetMap>(maps, used++) : nullptr;
    if (map == nullptr) Fail("there is no map for row {} of the offsets", row);
    icu::Edits::Iterator changes = map->edits.getFineChangesIterator();
    UErrorCode status = U_ZERO_ERROR;
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      offsets[i] = changes.sourceIndexFromDestinationIndex(static_cast<int32_t>(offsets[i]), status);
    }
  }
  if (used != maps.size()) Fail("there are {} maps, but {} rows have offsets", maps.size(), used);
  PutIntegers(context, 0, offsets);
}

void NormalizeForBert(Context& context) {
  const FlatModel<fb::BertNormalizer> model(context, 1);
  const Trie trie(model->trie());
  const std::string_view replacements = ViewOf(model->replacements());
  const Texts texts = TextsOf(context, 0);
  const bool with_offsets = context.Bool("get_offsets");
  std::vector<Integers> sources(texts.size());
  TokenRows(context, texts, 15, [&](int64_t i, TokenList& list) {
    const std::string_view text = texts[i];
    Growth growth(context);
    list.Add("", 0, 0);
    for (int32_t at = 0, end = 0; at < std::ssize(text); at = end) {
      end = CharacterAt(text, at).end;
      std::string_view character = text.substr(at, end - at);
      uint32_t node = 0;
      const int32_t entry = text[at] == 0                  ? model->entry_of_zero()
                            : trie.Follow(node, character) ? trie.ValueAt(node)
                                                           : -1;
      // Bit 30 says that it changes; below are the replacement's offset, and 6 bits of length.
      const bool changes = entry >= 1 << 30;
      if (changes) {
        const size_t length = entry & 63;
        const size_t offset = length == 0 ? 0 : (entry >> 6) & 0xffffff;
        if (offset + length > replacements.size()) FailDamaged();
        character = replacements.substr(offset, length);
      }
      list.Extend(character, 0);
      if (!with_offsets) continue;
      growth.Add(character.size() * sizeof(int64_t));
      for (int32_t k = 0; k < std::ssize(character); ++k) sources[i].push_back(changes ? at : at + k);
    }
    if (with_offsets) sources[i].push_back(std::ssize(text));
  }).PutTexts(0, context.input(0).shape());
  Integers offsets;
  Integers splits = {0};
  for (const Integers& row : sources) {
    offsets.insert(offsets.end(), row.begin(), row.end());
    splits.push_back(std::ssize(offsets));
  }
  PutIntegers(context, 1, offsets);
  PutIntegers(context, 2, splits);
}

}  // namespace

void AddNormalizers(Ops& ops) {
  Declare(ops, "CaseFoldUTF8", "input: string", "output: string", "", {0}).Cpu(FoldCase);
  Declare(ops, "NormalizeUTF8", "input: string", "output: string", "normalization_form: string", {0})
      .Cpu(NormalizeToForm);
  Declare(ops, "NormalizeUTF8WithOffsetsMap", "input: string", "output: string; offsets_map: variant",
          "normalization_form: string", {0, 0})
      .Cpu(NormalizeToForm);
  Declare(ops, "FindSourceOffsets", "offsets_map: variant; input_offsets_values: int64; input_offsets_splits: Tsplits",
          "output_offsets_values: int64", kSplitsAttr, {kVector})
      .Cpu(FindSourceOffsets);
  Declare(ops, "FastBertNormalize", "input_values: string; fast_bert_normalizer_model: uint8",
          "output_values: string; output_offsets: int64; output_row_splits: int64", "get_offsets: bool = false",
          {0, kVector, kVector})
      .Cpu(NormalizeForBert);
}

}  // namespace tfmini::extension

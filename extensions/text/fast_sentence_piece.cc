// tensorflow_text's own unigram tokeniser, which reads a converted SentencePiece model.
#include <algorithm>

#include "extensions/text/flat_model.h"
#include "extensions/text/ops.h"
#include "extensions/text/tokens.h"

namespace tfmini::extension {
namespace {

bool IsBlank(char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

std::string Replaced(const fb::PieceEncoder& model, std::string_view text, Growth& growth) {
  const Trie trie(model.replacements() != nullptr ? model.replaced() : nullptr);
  const std::string_view replacements = ViewOf(model.replacements());
  std::string result;
  while (!text.empty()) {
    std::string_view replacement = text.substr(0, 1);
    size_t consumed = 1;
    trie.ForEachPrefix(text, [&](size_t offset, size_t length) {
      if (offset >= replacements.size()) FailDamaged();
      replacement = replacements.substr(offset, replacements.find('\0', offset) - offset);
      consumed = length;
    });
    growth.Add(64 * replacement.size());  // With the lattice.
    result += replacement;
    text.remove_prefix(consumed);
  }
  return result;
}

std::string Normalized(const fb::PieceEncoder& model, std::string_view input, Growth& growth) {
  if (input.empty()) return {};
  const std::string text = Replaced(model, (model.adds_space() ? " " : "") + std::string(input), growth);
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!IsBlank(text[at])) {
      result += text[at];
      continue;
    }
    const size_t first = at;
    while (model.squeezes_spaces() && at + 1 < text.size() && IsBlank(text[at + 1])) ++at;
    if (model.squeezes_spaces() && at + 1 == text.size()) break;
    result += model.escapes_spaces() ? "\u2581" : at > first ? std::string_view(" ") : std::string_view(&text[at], 1);
  }
  return result;
}

// The ids of the pieces with the highest sum of scores, last first.
Integers BestPieces(const fb::PieceEncoder& model, std::string_view text) {
  struct Path {
    float score = 0;
    int32_t id = -1;
    int64_t from = -1;
  };
  const Trie trie(model.pieces());
  const int32_t unknown = model.unknown_id();
  std::vector<Path> best(text.size() + 1);  // For each prefix.
  const auto offer = [&best](size_t end, const Path& path) {
    if (best[end].from < 0 || best[end].score < path.score) best[end] = path;
  };
  for (int64_t at = 0; at < std::ssize(text); ++at) {
    const Path here = best[at];
    if (at > 0 && here.from < 0) continue;
    // Unknown bytes in a row are one piece.
    if (unknown >= 0)
      offer(at + 1, {here.score + model.unknown_penalty(), unknown, here.id == unknown ? here.from : at});
    trie.ForEachPrefix(text.substr(at), [&](int32_t id, size_t length) {
      offer(at + length, {here.score + At(model.scores(), id), id, at});
    });
  }
  Integers ids;
  for (int64_t at = std::ssize(text); best[at].from >= 0; at = best[at].from) {
    ids.push_back(best[at].id == unknown ? unknown : int64_t{best[at].id} + model.first_id());
  }
  return ids;
}

void Tokenize(Context& context) {
  const FlatModel<fb::PieceEncoder> model(context, 0);
  if (model->version() != 0) FailDamaged();
  const Texts texts = TextsOf(context, 1);
  const bool bos = ScalarOf<bool>(context, 4);
  const bool eos = ScalarOf<bool>(context, 5);
  const bool reverse = ScalarOf<bool>(context, 6);
  const TokenRows rows(context, texts, 80, [&](int64_t i, TokenList& list) {
    Growth growth(context);
    Integers ids = BestPieces(*model, Normalized(*model, texts[i], growth));
    if (eos) ids.insert(ids.begin(), model->end_id());
    if (bos) ids.push_back(model->start_id());
    if (!reverse) std::ranges::reverse(ids);
    for (const int64_t id : ids) list.Add("", 0, 0, id);
  });
  rows.Put(0, &Token::id);
  rows.PutRowSplits(1);
}

void JoinPieces(Context& context) {
  const FlatModel<fb::PieceDecoder> model(context, 0);
  if (model->version() != 0) FailDamaged();
  Detokenize(context, 1, [&](int64_t id, bool is_first, std::string& text) {
    const std::string_view piece = model.Word(id - model->first_id());
    text += piece.substr(is_first && model->removes_space() && piece.starts_with(' ') ? 1 : 0);
  });
}

}  // namespace

void AddFastSentencePiece(Ops& ops) {
  // The second names are those of TensorFlow Lite Support.
  for (const char* name : {"TFText>FastSentencepieceTokenize", "TFSentencepieceTokenizeOp"}) {
    Declare(
        ops, name,
        "sp_model: uint8; input: string; nbest_size: int32; alpha: float; add_bos: bool; add_eos: bool; reverse: bool",
        "output_values: out_type; output_splits: Tsplits",
        "out_type: {int32, string} = DT_INT32; Tsplits: {int32, int64} = DT_INT32", {kVector, kVector})
        .Cpu(Tokenize, "out_type: {int32}");
  }
  for (const char* name : {"TFText>FastSentencepieceDetokenize", "TFSentencepieceDetokenizeOp"}) {
    Declare(ops, name, "sp_model: uint8; input_values: int32; input_splits: Tsplits", "output: string", kSplitsAttr,
            {kVector})
        .Cpu(JoinPieces);
  }
}

}  // namespace tfmini::extension

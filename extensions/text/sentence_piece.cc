// The ops around a SentencePiece model.
#include <algorithm>

#include "extensions/text/ops.h"
#include "extensions/text/piece_splitting.h"
#include "extensions/text/tokens.h"

namespace tfmini::extension {
namespace {

void Load(Context& context) {
  const InputTensor handle = OutputNamedResource(context, PieceModel::kind());
  if (context.GetObject<PieceModel>(handle) != nullptr) return;
  auto model = std::make_unique<PieceModel>(context, context.String("model"));
  const uint64_t bytes = model->bytes();
  context.SetObject(handle, std::move(model), bytes);
}

struct Ends {
  Ends(const Context& context, const PieceModel& model, int64_t first_input)
      : bos(ScalarOf<bool>(context, first_input) ? model.IdOf(model.options().bos_piece()) : -1),
        eos(ScalarOf<bool>(context, first_input + 1) ? model.IdOf(model.options().eos_piece()) : -1),
        reverse(ScalarOf<bool>(context, first_input + 2)) {
    if (bos == model.unknown_id() || eos == model.unknown_id()) {
      Fail("add_bos or add_eos is set, but the model has no such piece");
    }
  }
  int32_t bos;  // -1 for none.
  int32_t eos;
  bool reverse;
};

void AddPieces(const PieceModel& model, const NormalText& normal, const Splitting& splitting, const Ends& ends,
               TokenList& list) {
  struct Piece {
    std::string_view text;
    int32_t id, begin, end;
  };
  std::vector<Piece> pieces;
  pieces.reserve(splitting.parts.size() + 2);
  if (ends.bos >= 0) pieces.push_back({model.piece(ends.bos).text(), ends.bos, 0, 0});
  size_t at = 0;
  for (const auto [id, end] : splitting.parts) {
    const Piece piece = {std::string_view(normal.text).substr(at, end - at), id, normal.origins[at],
                         normal.origins[end]};
    if (id == model.unknown_id() && model.options().byte_fallback()) {
      for (const char byte : piece.text) {
        const int32_t byte_id = model.IdOf(fmt::format("<0x{:02X}>", static_cast<uint8_t>(byte)));
        pieces.push_back({model.piece(byte_id).text(), byte_id, piece.begin, piece.begin});
      }
    } else if (id == model.unknown_id() && at > 0 && pieces.back().id == id) {
      pieces.back().text = {pieces.back().text.data(), pieces.back().text.size() + piece.text.size()};
    } else {
      pieces.push_back(piece);
    }
    pieces.back().end = piece.end;
    at = end;
  }
  if (ends.eos >= 0) pieces.push_back({model.piece(ends.eos).text(), ends.eos, 0, 0});
  if (ends.reverse) std::ranges::reverse(pieces);
  for (const Piece& piece : pieces) list.Add(piece.text, piece.begin, piece.end, piece.id);
}

// One value for all strings, or one for each.
template <class T>
std::vector<T> ForEachString(const Context& context, int64_t input, size_t count) {
  const std::span<const T> values = ValuesOf<T>(context, input);
  if (context.input(input).rank() == 0) return std::vector<T>(count, values[0]);
  if (values.size() < count) Fail("input {} has {} values for {} strings", input, values.size(), count);
  return {values.begin(), values.end()};
}

void Tokenize(Context& context) {
  const auto& model = ResourceOf<PieceModel>(context, 0);
  const Texts texts = TextsOf(context, 1);
  const std::vector<int32_t> choices = ForEachString<int32_t>(context, 2, texts.size());
  const std::vector<float> alphas = ForEachString<float>(context, 3, texts.size());
  const Ends ends(context, model, 4);
  const bool gives_all = context.Bool("return_nbest");
  if (gives_all && ScalarOf<int32_t>(context, 2) < 1) Fail("return_nbest needs an nbest_size of at least 1");
  const TokenRows rows(context, texts, 150, [&](int64_t i, TokenList& list) {
    Growth growth(context);
    const NormalText normal = model.Normalize(texts[i], growth);
    const auto add = [&](const Splitting& splitting) { AddPieces(model, normal, splitting, ends, list); };
    if (gives_all) {
      const std::vector<Splitting> best = BestSplittings(model, normal.text, choices[i], growth);
      for (const Splitting& each : best) {
        if (&each != best.data()) list.EndRow();
        add(each);
      }
    } else if (choices[i] == 0 || choices[i] == 1) {
      add(BestSplitting(model, normal.text));
    } else {
      add(RandomSplitting(model, normal.text, choices[i], alphas[i], growth));
    }
  });
  context.Type("out_type") == TFMINI_STRING ? rows.PutTexts(0) : rows.Put(0, &Token::id);
  rows.PutRowSplits(1);
  if (context.output_count() > 2) rows.PutOffsets(2);
}

// Input 1 holds pieces or their ids.
Texts PiecesOf(const Context& context, const PieceModel& model) {
  if (context.input(1).dtype() == TFMINI_STRING) return TextsOf(context, 1);
  Texts pieces;
  for (const int32_t id : ValuesOf<int32_t>(context, 1)) pieces.emplace_back(model.piece(id).text());
  return pieces;
}

void JoinPieces(Context& context) {
  const auto& model = ResourceOf<PieceModel>(context, 0);
  const Texts pieces = PiecesOf(context, model);
  const Integers splits = RowSplitsOf(context, 2, pieces.size());
  const Ends ends(context, model, 3);
  std::vector<std::string> texts(splits.size() - 1);
  Growth growth(context);
  for (size_t row = 0; row < texts.size(); ++row) {
    Texts sentence(pieces.begin() + splits[row], pieces.begin() + splits[row + 1]);
    if (ends.reverse) std::ranges::reverse(sentence);
    texts[row] = model.Decode(sentence, growth);
  }
  PutTexts(context, 0, texts);
}

void IdToString(Context& context) {
  const OutputTensor output = context.Allocate(0, context.input(1).shape());
  Growth growth(context);
  int64_t index = 0;
  for (const std::string_view piece : PiecesOf(context, ResourceOf<PieceModel>(context, 0))) {
    growth.Add(piece.size());
    context.SetString(output, index++, piece.data(), piece.size());
  }
}

void StringToId(Context& context) {
  const auto& model = ResourceOf<PieceModel>(context, 0);
  std::ranges::transform(TextsOf(context, 1), context.Allocate(0, context.input(1).shape()).data<int32_t>(),
                         [&](std::string_view piece) { return model.IdOf(piece); });
}

}  // namespace

void AddSentencePiece(Ops& ops) {
  const std::string ends = "add_bos: bool; add_eos: bool; reverse: bool";
  const std::string inputs = "sp_handle: resource; input: string; nbest_size: int32; alpha: float;" + ends;
  const std::string outputs = "output_values: out_type; output_splits: Tsplits;";
  const std::string attrs = "out_type: {int32, string} = DT_INT32;" + kSplitsAttr + "return_nbest: bool = false";
  Declare(ops, "SentencepieceOp", "", "handle: resource",
          "model: string = ''; container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false")
      .Stateful()
      .Cpu(Load);
  Declare(ops, "SentencepieceTokenizeOp", inputs, outputs, attrs, {kVector, kVector}).Stateful().Cpu(Tokenize);
  Declare(ops, "SentencepieceTokenizeWithOffsetsOp", inputs,
          outputs + "output_offset_starts: int64; output_offset_limits: int64", attrs, std::vector(4, kVector))
      .Stateful()
      .Cpu(Tokenize);
  Declare(ops, "SentencepieceDetokenizeOp", "sp_handle: resource; input_values: T; input_splits: Tsplits;" + ends,
          "output: string", "T: {int32, string} = DT_INT32;" + kSplitsAttr, {kVector})
      .Stateful()
      .Cpu(JoinPieces);
  Declare(ops, "SentencepieceIdToStringOp", "sp_handle: resource; input: int32", "values: string", "", {1})
      .Stateful()
      .Cpu(IdToString);
  Declare(ops, "SentencepieceStringToIdOp", "sp_handle: resource; input: string", "values: int32", "", {1})
      .Stateful()
      .Cpu(StringToId);
  Declare(ops, "SentencepieceVocabSizeOp", "sp_handle: resource", "vocab_size: int32", "", {kScalar})
      .Stateful()
      .Cpu([](Context& context) { PutIntegers(context, 0, {ResourceOf<PieceModel>(context, 0).size()}, {}); });
}

}  // namespace tfmini::extension

// Ops on rows of tokens: trimming, n-grams and ROUGE-L.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "extensions/text/ops.h"

namespace tfmini::extension {
namespace {

// What is left of each length when the segments take turns until `budget` is spent.
Integers Shares(Integers lengths, int64_t budget) {
  const auto taken = [&lengths](int64_t turns) {
    return std::accumulate(lengths.begin(), lengths.end(), int64_t{0},
                           [turns](int64_t sum, int64_t length) { return sum + std::min(length, turns); });
  };
  int64_t turns = 0;  // The most whole turns that fit.
  for (int64_t step = int64_t{1} << 30; step > 0; step /= 2)
    turns += turns + step <= budget && taken(turns + step) <= budget ? step : 0;
  int64_t rest = budget - taken(turns);
  for (int64_t& length : lengths) length = length <= turns ? length : turns + (rest-- > 0 ? 1 : 0);
  return lengths;
}

struct Segment {
  Integers kept;  // The indices of its values that stay.
  Integers splits = {0};
};

std::vector<Segment> TrimmedSegments(const Context& context) {
  const int64_t count = context.Int("N");
  const int64_t budget = std::max(ScalarOf<int32_t>(context, 0), 0);
  std::vector<Integers> splits;
  for (int64_t s = 0; s < count; ++s) {
    splits.push_back(RowSplitsOf(context, 1 + count + s, context.input(1 + s).size()));
    if (splits[s].size() != splits[0].size())
      Fail("segment {} has {} rows, but segment 0 has {}", s, splits[s].size() - 1, splits[0].size() - 1);
  }
  std::vector<Segment> segments(count);
  Integers lengths(count);
  for (size_t row = 0; row + 1 < splits.at(0).size(); ++row) {
    for (int64_t s = 0; s < count; ++s) lengths[s] = splits[s][row + 1] - splits[s][row];
    const Integers shares = Shares(lengths, budget);
    for (int64_t s = 0; s < count; ++s) {
      for (int64_t k = 0; k < shares[s]; ++k) segments[s].kept.push_back(splits[s][row] + k);
      segments[s].splits.push_back(std::ssize(segments[s].kept));
    }
  }
  return segments;
}

size_t BytesOf(int32_t dtype) {
  switch (dtype) {
    case TFMINI_BOOL:
    case TFMINI_INT8:
    case TFMINI_UINT8:
      return 1;
    case TFMINI_INT16:
    case TFMINI_UINT16:
    case TFMINI_FLOAT16:
    case TFMINI_BFLOAT16:
      return 2;
    case TFMINI_INT32:
    case TFMINI_UINT32:
    case TFMINI_FLOAT32:
      return 4;
    case TFMINI_INT64:
    case TFMINI_UINT64:
    case TFMINI_FLOAT64:
      return 8;
    default:
      Fail("values of type number {} cannot be trimmed", dtype);
  }
}

void Trim(Context& context) {
  const std::vector<Segment> segments = TrimmedSegments(context);
  for (int64_t s = 0; s < std::ssize(segments); ++s) {
    const InputTensor values = context.input(1 + s);
    const Integers& kept = segments[s].kept;
    const OutputTensor out = context.Allocate(s, {std::ssize(kept)});
    const size_t bytes = values.dtype() == TFMINI_STRING ? 0 : BytesOf(values.dtype());
    for (int64_t i = 0; i < std::ssize(kept); ++i) {
      if (bytes == 0) {
        context.SetString(out, i, context.GetString(values, kept[i]));
      } else {
        std::memcpy(static_cast<char*>(out.raw_data()) + i * bytes,
                    static_cast<const char*>(values.raw_data()) + kept[i] * bytes, bytes);
      }
    }
    PutIntegers(context, std::ssize(segments) + s, segments[s].splits);
  }
}

void MaskTrimmed(Context& context) {
  const std::vector<Segment> segments = TrimmedSegments(context);
  for (int64_t s = 0; s < std::ssize(segments); ++s) {
    const int64_t size = context.input(1 + s).size();
    bool* mask = context.Allocate(s, {size}).data<bool>();
    std::fill_n(mask, size, false);
    for (const int64_t i : segments[s].kept) mask[i] = true;
  }
}

void JoinNgrams(Context& context) {
  const int64_t width = context.Int("width");
  if (context.Int("axis") != -1 || width < 1) Fail("axis must be -1, and width at least 1");
  const std::string separator = context.String("string_separator");
  const Texts tokens = TextsOf(context, 0);
  const int64_t last = context.input_count() - 1;
  Dims shape = context.input(0).shape();
  Integers splits = {0};
  if (last > 0) {
    splits = RowSplitsOf(context, last, tokens.size());
  } else {
    for (const int64_t length = context.input(0).dim(-1); splits.back() < std::ssize(tokens);)
      splits.push_back(splits.back() + length);
    shape.back() = std::max<int64_t>(shape.back() - width + 1, 0);
  }
  std::vector<std::string> ngrams;
  Integers ngram_splits = {0};
  Growth growth(context);
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    for (int64_t first = splits[row]; splits[row + 1] - first >= width; ++first) {
      std::string& ngram = ngrams.emplace_back(tokens[first]);
      for (int64_t k = 1; k < width; ++k) {
        growth.Add(separator.size() + tokens[first + k].size() + 1);
        ngram.append(separator).append(tokens[first + k]);
      }
    }
    ngram_splits.push_back(std::ssize(ngrams));
  }
  PutTexts(context, 0, ngrams, last > 0 ? Dims{std::ssize(ngrams)} : shape);
  for (int64_t i = 1; i < last; ++i) context.Forward(i, i, context.input(i).shape());
  if (last > 0) PutIntegers(context, last, ngram_splits);
}

template <class T>
void ScoreRouge(Context& context, const std::vector<T>& guesses, const std::vector<T>& truths) {
  const Integers guess_splits = RowSplitsOf(context, 1, guesses.size());
  const Integers truth_splits = RowSplitsOf(context, 3, truths.size());
  const auto alpha = ScalarOf<float>(context, 4);
  if (!(alpha <= 1)) Fail("alpha is {}, but must be at most 1", alpha);
  const int64_t rows = std::ssize(guess_splits) - 1;
  if (truth_splits.size() != guess_splits.size())
    Fail("there are {} hypotheses, but {} references", rows, truth_splits.size() - 1);
  auto* scores = context.Allocate(0, {rows}).data<float>();
  auto* precisions = context.Allocate(1, {rows}).data<float>();
  auto* recalls = context.Allocate(2, {rows}).data<float>();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t length = truth_splits[row + 1] - truth_splits[row];
    Integers common(length + 1);  // The longest common subsequence with each prefix of the reference.
    for (int64_t i = guess_splits[row]; i < guess_splits[row + 1]; ++i) {
      context.ThrowIfStopped();
      for (int64_t k = 0, diagonal = 0; k < length; ++k) {
        const bool is_equal = guesses[i] == truths[truth_splits[row] + k];
        diagonal = std::exchange(common[k + 1], is_equal ? diagonal + 1 : std::max(common[k], common[k + 1]));
      }
    }
    const auto share_of = [&](int64_t total) {
      return static_cast<float>(common.back()) / static_cast<float>(std::max<int64_t>(total, 1));
    };
    const float p = precisions[row] = share_of(guess_splits[row + 1] - guess_splits[row]);
    const float r = recalls[row] = share_of(length);
    // A negative alpha weighs each by the other's square, as Tensor2Tensor does.
    const float weight = alpha >= 0 ? alpha : r * r / (r * r + p * p);
    scores[row] = common.back() == 0 ? 0 : p * r / (weight * r + (1 - weight) * p);
  }
}

}  // namespace

void AddRaggedOps(Ops& ops) {
  const std::string segments = "max_sequence_length: int32; input_values: N * T; input_row_splits: N * Tsplits";
  const std::string attrs = "N: int >= 1; T: type; Tsplits: {int32, int64}";
  Declare(ops, "TFText>RoundRobinTrim", segments, "values: N * T; row_splits: N * Tsplits", attrs).Cpu(Trim);
  Declare(ops, "TFText>RoundRobinGenerateMasks", segments, "masks: N * bool", attrs).Cpu(MaskTrimmed);
  Declare(ops, "TFText>NgramsStringJoin", "input_values: string; input_row_splits: RAGGED_RANK * Tsplits",
          "output_values: string; output_row_splits: RAGGED_RANK * Tsplits",
          "width: int; axis: int; string_separator: string; RAGGED_RANK: int >= 0; Tsplits: {int64} = DT_INT64")
      .Cpu(JoinNgrams);
  Declare(
      ops, "RougeL", "hyp_values: Tvalues; hyp_splits: Tsplits; ref_values: Tvalues; ref_splits: Tsplits; alpha: float",
      "f_measure: float; p_measure: float; r_measure: float", kSplitsAttr + "Tvalues: type", std::vector(3, kVector))
      .Cpu([](Context& context) { ScoreRouge(context, TextsOf(context, 0), TextsOf(context, 2)); }, "Tvalues: {string}")
      .Cpu([](Context& context) { ScoreRouge(context, IntegersOf(context, 0), IntegersOf(context, 2)); },
           "Tvalues: {int32, int64}");
}

}  // namespace tfmini::extension

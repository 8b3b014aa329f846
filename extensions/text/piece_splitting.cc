#include "extensions/text/piece_splitting.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <random>

#include "extensions/text/unicode.h"

namespace tfmini::extension {
namespace {

using Piece = PieceModel::Proto::Piece;
using Options = PieceModel::Proto::Options;

double Uniform() {
  thread_local std::mt19937_64 generator(std::random_device{}());
  return std::uniform_real_distribution<double>(std::numeric_limits<double>::min(), 1)(generator);
}

// Added to log-weights, it makes the largest one a sample.
double GumbelNoise() { return -std::log(-std::log(Uniform())); }

// Calls visit(begin, end, id, score) for each piece in the text, in the order of `begin`.
template <class Visit>
void ForEachPiece(const PieceModel& model, std::string_view text, const Visit& visit) {
  constexpr float kUnknownPenalty = 10;
  for (size_t at = 0; at < text.size();) {
    const size_t character = CharacterLength(text.substr(at));
    bool is_known = false;
    model.splitting_pieces().ForEachPrefix(text.substr(at), [&](int32_t id, size_t length) {
      const Piece& piece = model.piece(id);
      if (piece.type() == Piece::UNUSED) return;
      is_known |= length == character;
      const bool is_users = piece.type() == Piece::USER_DEFINED;
      visit(at, at + length, id, is_users ? static_cast<double>(length) * model.highest_score() - 0.1 : piece.score());
    });
    if (!is_known) visit(at, at + character, model.unknown_id(), model.lowest_score() - kUnknownPenalty);
    at += character;
  }
}

// The end of a splitting of some prefix.
struct Path {
  float score = 0;
  int32_t id = -1;
  uint32_t from = 0;
  uint32_t rank = 0;  // Among those that end at `from`.
};

template <class PathAt>
Splitting Traced(size_t end, uint32_t rank, const PathAt& path_at) {
  Splitting splitting{.parts = {}, .score = path_at(end, rank).score};
  while (end > 0) {
    const Path& path = path_at(end, rank);
    splitting.parts.push_back({path.id, end});
    end = path.from;
    rank = path.rank;
  }
  std::ranges::reverse(splitting.parts);
  return splitting;
}

Splitting ByScore(const PieceModel& model, std::string_view text) {
  std::vector<Path> best(text.size() + 1);
  ForEachPiece(model, text, [&](uint32_t begin, size_t end, int32_t id, auto score) {
    const auto sum = score + best[begin].score;
    if (best[end].id < 0 || sum > best[end].score) best[end] = {static_cast<float>(sum), id, begin};
  });
  return Traced(text.size(), 0, [&](size_t end, uint32_t /*rank*/) -> const Path& { return best[end]; });
}

// Each prefix keeps one last piece, in proportion to the weight of all splittings that end in it.
Splitting ByChance(const PieceModel& model, std::string_view text, float alpha) {
  std::vector<Path> chosen(text.size() + 1);
  std::vector<double> log_weights(text.size() + 1);
  ForEachPiece(model, text, [&](uint32_t begin, size_t end, int32_t id, double score) {
    const double weight = log_weights[begin] + alpha * score;
    double& sum = log_weights[end];
    sum = chosen[end].id < 0 ? weight : std::max(sum, weight) + std::log1p(std::exp(-std::abs(sum - weight)));
    if (chosen[end].id < 0 || Uniform() < std::exp(weight - sum)) chosen[end] = {0, id, begin};
  });
  return Traced(text.size(), 0, [&](size_t end, uint32_t /*rank*/) -> const Path& { return chosen[end]; });
}

Splitting ByMerges(const PieceModel& model, std::string_view text, float dropout) {
  struct Merge {
    float score;
    size_t begin, middle, end;
    bool operator<(const Merge& other) const {
      return score != other.score ? score < other.score : begin > other.begin;
    }
  };
  struct Symbol {
    size_t previous = 0;
    size_t end = 0;  // 0 where none begins.
    bool is_whole = false;
  };
  std::vector<Symbol> symbols(text.size() + 1);  // By their first byte.
  std::priority_queue<Merge> merges;
  std::map<std::string_view, size_t> cuts;  // Of the pieces that serve only on the way to longer ones.
  const auto offer = [&](size_t middle) {
    const size_t begin = symbols[middle].previous;
    if (middle == 0 || middle == text.size() || symbols[begin].is_whole || symbols[middle].is_whole) return;
    const std::string_view both = text.substr(begin, symbols[middle].end - begin);
    const int32_t id = model.splitting_pieces().Find(both);
    if (id < 0) return;
    merges.push({model.piece(id).score(), begin, middle, symbols[middle].end});
    if (model.piece(id).type() == Piece::UNUSED) cuts[both] = middle - begin;
  };
  for (size_t at = 0; at < text.size(); at = symbols[at].end) {
    const size_t whole = model.UserPieceLength(text.substr(at));
    symbols[at].end = at + (whole > 0 ? whole : CharacterLength(text.substr(at)));
    symbols[at].is_whole = whole > 0;
    symbols[symbols[at].end].previous = at;
    offer(at);
  }
  while (!merges.empty()) {
    const Merge merge = merges.top();
    merges.pop();
    if (symbols[merge.begin].end != merge.middle || symbols[merge.middle].end != merge.end) continue;
    if (dropout > 0 && Uniform() < dropout) continue;
    symbols[merge.begin].end = merge.end;
    symbols[merge.middle].end = 0;
    symbols[merge.end].previous = merge.begin;
    offer(merge.begin);
    offer(merge.end);
  }
  Splitting splitting;
  for (size_t at = 0; at < text.size();) {
    const std::string_view piece = text.substr(at, symbols[at].end - at);
    if (const auto cut = cuts.find(piece); cut != cuts.end()) {
      symbols[at + cut->second].end = symbols[at].end;
      symbols[at].end = at + cut->second;
    } else {
      at = symbols[at].end;
      splitting.parts.push_back({model.IdOf(piece), at});
    }
  }
  return splitting;
}

}  // namespace

Splitting BestSplitting(const PieceModel& model, std::string_view text) {
  const Options::Algorithm algorithm = model.options().algorithm();
  if (algorithm == Options::UNIGRAM) return ByScore(model, text);
  if (algorithm == Options::BPE) return ByMerges(model, text, 0);
  Splitting splitting;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    size_t length = algorithm == Options::WORD ? rest.find(kEscapedSpace, 1) : model.UserPieceLength(rest);
    length = length == 0 ? CharacterLength(rest) : std::min(length, rest.size());
    splitting.parts.push_back({model.IdOf(rest.substr(0, length)), at += length});
  }
  return splitting;
}

std::vector<Splitting> BestSplittings(const PieceModel& model, std::string_view text, int count, Growth& growth) {
  constexpr int kMostSplittings = 1024;
  if (model.options().algorithm() != Options::UNIGRAM) Fail("only a unigram model has several best splittings");
  const size_t kept = std::clamp(count, 1, kMostSplittings);
  std::vector<std::vector<Path>> best(text.size() + 1);
  best[0].emplace_back();
  ForEachPiece(model, text, [&](uint32_t begin, size_t end, int32_t id, float score) {
    std::vector<Path>& paths = best[end];
    const auto before = std::ssize(paths);
    growth.Add(sizeof(Path) * best[begin].size());
    for (uint32_t rank = 0; rank < best[begin].size(); ++rank) {
      paths.push_back({best[begin][rank].score + score, id, begin, rank});
    }
    std::ranges::inplace_merge(paths, paths.begin() + before, std::greater(), &Path::score);
    paths.resize(std::min(paths.size(), kept));
  });
  std::vector<Splitting> splittings;
  for (uint32_t rank = 0; rank < best.back().size(); ++rank) {
    splittings.push_back(
        Traced(text.size(), rank, [&](size_t end, uint32_t k) -> const Path& { return best[end][k]; }));
  }
  return splittings;
}

Splitting RandomSplitting(const PieceModel& model, std::string_view text, int count, float alpha, Growth& growth) {
  constexpr int kMostChoices = 512;
  if (count > kMostChoices) Fail("nbest_size is {}, but may be at most {}", count, kMostChoices);
  if (model.options().algorithm() == Options::BPE) return ByMerges(model, text, alpha);
  if (model.options().algorithm() != Options::UNIGRAM) Fail("only a unigram or BPE model can sample");
  if (count < 0) return ByChance(model, text, alpha);
  std::vector<Splitting> best = BestSplittings(model, text, count, growth);
  for (Splitting& each : best) each.score = static_cast<float>(alpha * each.score + GumbelNoise());
  return *std::ranges::max_element(best, {}, &Splitting::score);
}

}  // namespace tfmini::extension

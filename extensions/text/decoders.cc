// The best structure for a network's scores: a sequence of states, or a dependency tree.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "extensions/text/ops.h"

namespace tfmini::extension {
namespace {

constexpr int64_t kNone = -1;
constexpr float kLowest = std::numeric_limits<float>::lowest();

// Which state may follow which, and at what weight. Number `states` stands for the start and the end.
class Transitions {
 public:
  Transitions(const Context& context, int64_t states)
      : states(states),
        has_ends(context.Bool("use_start_and_end_states")),
        is_log(context.Bool("use_log_space")),
        allowed_(ValuesOf<bool>(context, 2)),
        weights_(ValuesOf<float>(context, 3)),
        width_(states + (has_ends ? 1 : 0)) {
    for (const InputTensor matrix : {context.input(2), context.input(3)}) {
      if (matrix.size() == 0 || matrix.shape() == Dims{width_, width_}) continue;
      Fail("the transitions must have shape [{0},{0}], but have {1}", width_, matrix.ShapeText());
    }
    if (!is_log && std::ranges::any_of(weights_, [](float weight) { return weight < 0; })) {
      Fail("a transition's weight is negative, but use_log_space is false");
    }
  }

  bool Allows(int64_t from, int64_t to) const {
    return IsFree(from, to) || allowed_.empty() || allowed_[from * width_ + to];
  }
  float Combined(double a, double b) const { return static_cast<float>(is_log ? a + b : a * b); }
  float Weighed(float score, int64_t from, int64_t to) const {
    return IsFree(from, to) || weights_.empty() ? score : Combined(score, weights_[from * width_ + to]);
  }

  int64_t states;
  bool has_ends;
  bool is_log;

 private:
  bool IsFree(int64_t from, int64_t to) const { return !has_ends && (from == states || to == states); }

  std::span<const bool> allowed_;
  std::span<const float> weights_;
  int64_t width_;
};

// Of equals, the last wins.
struct Best {
  void Offer(int64_t candidate, float its_score) {
    if (its_score >= score) *this = {candidate, its_score};
  }
  int64_t state = kNone;
  float score = kLowest;
};

void Greedy(const Transitions& rules, const float* scores, std::span<int64_t> path) {
  int64_t previous = rules.states;
  for (size_t step = 0; step < path.size() && previous != kNone; ++step) {
    const bool is_last = step + 1 == path.size();
    Best best;
    for (int64_t state = 0; state < rules.states; ++state) {
      if (!rules.Allows(previous, state) || (is_last && !rules.Allows(state, rules.states))) continue;
      const float score = rules.Weighed(scores[step * rules.states + state], previous, state);
      best.Offer(state, is_last ? rules.Weighed(score, state, rules.states) : score);
    }
    previous = path[step] = best.state;
  }
}

void Viterbi(const Context& context, const Transitions& rules, const float* scores, std::span<int64_t> path) {
  const int64_t states = rules.states;
  std::vector<Best> best(path.size() * states);  // The state before each, and the path's score.
  std::vector<double> totals(states);
  for (int64_t step = 0; step < std::ssize(path); ++step) {
    context.ThrowIfStopped();
    Best* row = best.data() + step * states;
    for (int64_t to = 0; to < states; ++to) {
      const float score = scores[step * states + to];
      if (step == 0 && rules.Allows(states, to)) row[to] = {states, rules.Weighed(score, states, to)};
      for (int64_t from = 0; step > 0 && from < states; ++from) {
        if (row[from - states].state == kNone || !rules.Allows(from, to)) continue;
        row[to].Offer(from, rules.Weighed(rules.Combined(score, totals[from]), from, to));
      }
    }
    // Products are scaled, so that they do not underflow.
    const float largest = rules.is_log ? 1 : std::ranges::max(std::span(row, states), {}, &Best::score).score;
    for (int64_t state = 0; state < states; ++state)
      totals[state] = double{row[state].score} / (largest > 0 ? largest : 1);
  }
  Best last;
  for (int64_t state = 0; state < states; ++state) {
    if (best[best.size() - states + state].state == kNone || !rules.Allows(state, states)) continue;
    last.Offer(state, rules.Weighed(static_cast<float>(totals[state]), state, states));
  }
  for (int64_t step = std::ssize(path) - 1, state = last.state; step >= 0 && state != kNone; --step) {
    path[step] = state;
    state = best[step * states + state].state;
  }
}

void DecodeSequences(Context& context) {
  const InputTensor scores = context.input(0);
  const Integers lengths = IntegersOf(context, 1);
  if ((scores.rank() != 2 && scores.rank() != 3) || std::ssize(lengths) != (scores.rank() == 3 ? scores.dim(0) : 1)) {
    Fail("the scores must have shape [{},steps,states], but have {}", lengths.size(), scores.ShapeText());
  }
  const Transitions rules(context, scores.dim(-1));
  Integers splits = {0};
  for (const int64_t length : lengths) {
    if (length < 0 || length > scores.dim(-2) || (length > 0 && rules.states == 0)) {
      Fail("a sequence has length {}, but the scores have shape {}", length, scores.ShapeText());
    }
    splits.push_back(splits.back() + length);
  }
  Integers paths(splits.back(), kNone);
  for (int64_t row = 0; row < std::ssize(lengths); ++row) {
    if (lengths[row] == 0) continue;
    const float* own = scores.data<float>() + row * scores.dim(-2) * rules.states;
    const std::span path(paths.data() + splits[row], lengths[row]);
    context.Bool("use_viterbi") ? Viterbi(context, rules, own, path) : Greedy(rules, own, path);
  }
  PutIntegers(context, 0, paths);
  PutIntegers(context, 1, splits);
}

// `roots` counts first, so that a tree gets as few as it can.
struct Arc {
  int64_t roots = 0;
  double score = 0;
  int64_t source = kNone;  // Of the nodes before any contraction. A root is its own source.
  int64_t target = kNone;

  bool IsBetterThan(const Arc& other) const {
    return source != kNone &&
           (other.source == kNone || std::pair(-roots, score) > std::pair(-other.roots, other.score));
  }
};

// The algorithm of Chu, Liu and Edmonds. arcs[t] lead into node t, and later into the group that has its number.
Integers BestSources(const Context& context, std::vector<std::vector<Arc>> arcs) {
  const int64_t count = std::ssize(arcs);
  struct Contraction {
    Integers group_of;
    std::vector<Arc> cycle;
  };
  std::vector<Contraction> contractions;
  Integers group_of(count);
  std::iota(group_of.begin(), group_of.end(), 0);
  std::vector<Arc> chosen(count);
  const auto before = [&](int64_t group) {
    return chosen[group].source == chosen[group].target ? kNone : group_of[chosen[group].source];
  };
  for (int64_t group = 0; group < count; ++group) {
    for (bool is_new = true; is_new;) {
      context.ThrowIfStopped();
      chosen[group] = {};
      for (const Arc& arc : arcs[group]) chosen[group] = arc.IsBetterThan(chosen[group]) ? arc : chosen[group];
      if (chosen[group].source == kNone) Fail("the finite scores allow no spanning tree");
      Integers members = {group};
      while (before(members.back()) != kNone && before(members.back()) != group)
        members.push_back(before(members.back()));
      is_new = before(members.back()) == group;
      if (!is_new) break;

      Contraction& contraction = contractions.emplace_back(Contraction{group_of, {}});
      for (int64_t& of : group_of) of = std::ranges::count(members, of) != 0 ? group : of;
      std::vector<Arc> merged(count);
      for (const int64_t member : members) {
        contraction.cycle.push_back(chosen[member]);
        for (Arc arc : arcs[member]) {
          if (arc.source == kNone || (arc.source != arc.target && group_of[arc.source] == group)) continue;
          arc.roots -= chosen[member].roots;
          arc.score -= chosen[member].score;
          if (arc.IsBetterThan(merged[arc.source])) merged[arc.source] = arc;
        }
        chosen[member] = {};
      }
      arcs[group] = std::move(merged);
    }
  }
  Integers sources(count, kNone);
  for (const Arc& arc : chosen) {
    if (arc.source != kNone) sources[arc.target] = arc.source;
  }
  // A cycle keeps its arcs, but for that into the member which is entered from outside.
  for (; !contractions.empty(); contractions.pop_back()) {
    const Contraction& last = contractions.back();
    std::vector<bool> is_entered(count);
    for (int64_t node = 0; node < count; ++node)
      is_entered[last.group_of[node]] = is_entered[last.group_of[node]] || sources[node] != kNone;
    for (const Arc& arc : last.cycle) {
      if (!is_entered[last.group_of[arc.target]]) sources[arc.target] = arc.source;
    }
  }
  return sources;
}

template <class T>
void FindSpanningTrees(Context& context) {
  const Integers counts = IntegersOf(context, 0);
  const InputTensor scores = context.input(1);
  const int64_t width = scores.dim(-1);
  const int64_t rows = std::ssize(counts);
  if (scores.shape() != Dims{rows, width, width})
    Fail("the scores must have shape [{},nodes,nodes], but have {}", rows, scores.ShapeText());
  const bool is_forest = context.Bool("forest");
  T* totals = context.Allocate(0, {rows}).data<T>();
  Integers all_sources(rows * width, kNone);
  if (rows > 0) context.CountMemory(2 * width * width * sizeof(Arc));
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t count = counts[row];
    if (count < 1 || count > width) Fail("a graph has {} nodes, but must have 1 to {}", count, width);
    const auto score_of = [&](int64_t target, int64_t source) {
      return static_cast<double>(scores.data<T>()[(row * width + target) * width + source]);
    };
    std::vector<std::vector<Arc>> arcs(count);
    for (int64_t target = 0; target < count; ++target) {
      for (int64_t source = 0; source < count; ++source) {
        const double score = score_of(target, source);
        if (std::isfinite(score))
          arcs[target].push_back({source == target && !is_forest ? 1 : 0, score, source, target});
      }
    }
    const Integers sources = BestSources(context, std::move(arcs));
    double total = 0;
    int64_t roots = 0;
    for (int64_t node = 0; node < count; ++node) {
      total += score_of(node, sources[node]);
      roots += sources[node] == node ? 1 : 0;
    }
    if (roots > 1 && !is_forest) Fail("the finite scores allow no spanning tree with one root");
    totals[row] =
        static_cast<T>(std::clamp<double>(total, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()));
    std::ranges::copy(sources, all_sources.begin() + row * width);
  }
  PutIntegers(context, 1, all_sources, {rows, width});
}

}  // namespace

void AddDecoders(Ops& ops) {
  Declare(
      ops, "ConstrainedSequence",
      "scores: float; sequence_lengths: Tin; allowed_transitions: bool; transition_weights: float",
      "states: int32; states_splits: Tsplits",
      "Tin: {int32, int64};" + kSplitsAttr + "use_viterbi: bool; use_log_space: bool; use_start_and_end_states: bool",
      {kVector, kVector})
      .Cpu(DecodeSequences);
  Declare(ops, "MaxSpanningTree", "num_nodes: int32; scores: T", "max_scores: T; argmax_sources: int32",
          "T: {int32, float, double}; forest: bool = false", {kVector})
      .Cpu(FindSpanningTrees<int32_t>, "T: {int32}")
      .Cpu(FindSpanningTrees<float>, "T: {float}")
      .Cpu(FindSpanningTrees<double>, "T: {double}");
}

}  // namespace tfmini::extension

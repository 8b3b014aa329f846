// CTCGreedyDecoder and CTCBeamSearchDecoder.
#include <vector>

#include "core/threads.h"
#include "core/work.h"
#include "kernels/cpu/sequence/ctc.h"
#include "kernels/cpu/sequence/register.h"

namespace tfmini {
namespace {

using Labels = std::vector<int32_t>;

// Sets the indices, values and shape of sparse output `path`, of `paths`, to one sequence for each row.
void SetDecoded(KernelContext& context, int path, int paths, std::span<const Labels> rows) {
  int64_t total = 0;
  int64_t longest = 0;
  for (const Labels& row : rows) {
    total += std::ssize(row);
    longest = std::max(longest, std::ssize(row));
  }
  int64_t* indices = context.Allocate(path, {total, 2}).data<int64_t>();
  int64_t* values = context.Allocate(paths + path, {total}).data<int64_t>();
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    for (int64_t i = 0; i < std::ssize(rows[row]); ++i) {
      *indices++ = row;
      *indices++ = i;
      *values++ = rows[row][i];
    }
  }
  int64_t* shape = context.Allocate(2 * paths + path, {2}).data<int64_t>();
  shape[0] = std::ssize(rows);
  shape[1] = longest;
}

class GreedyDecoder : public Kernel {
 public:
  explicit GreedyDecoder(const NodeView& node)
      : merge_repeated_(node.attrs.Bool("merge_repeated")), blank_(node.attrs.Int("blank_index")) {}

  void Run(KernelContext& context) override {
    const Tensor& inputs = context.input(0);
    const CtcBatch batch(inputs, context.input(1));
    const int blank = NormalizeAxis(blank_, static_cast<int>(batch.classes), "blank_index");
    std::vector<Labels> rows(batch.size);
    Dispatch(kFloatTypes, inputs.dtype(), [&]<class T>() {
      T* scores = context.Allocate(3, {batch.size, 1}).data<T>();
      for (int64_t item = 0; item < batch.size; ++item) {
        scores[item] = 0;
        int32_t previous = -1;
        for (int64_t step = 0; step < batch.lengths[item]; ++step) {
          const T* logits = inputs.data<T>() + batch.Offset(step, item);
          int32_t best = 0;
          T greatest = logits[0];
          for (int32_t label = 1; label < batch.classes; ++label) {
            if (logits[label] > greatest) [[unlikely]]
              greatest = logits[best = label];
          }
          scores[item] -= greatest;
          if (best != blank && !(merge_repeated_ && best == previous)) rows[item].push_back(best);
          previous = best;
        }
      }
    });
    SetDecoded(context, 0, 1, rows);
  }

 private:
  bool merge_repeated_;
  int64_t blank_;
};

// Prefix beam search. The last class is the blank. Prefixes enter and leave the beam one at a time, best parents first,
// because that order decides which of them TensorFlow keeps.
template <class T>
class BeamSearch {
 public:
  BeamSearch(int64_t width, int64_t classes) : width_(width), blank_(static_cast<int32_t>(classes - 1)) {
    prefixes_.push_back({.now = {.total = 0, .blank = 0}});
    beam_.push_back(0);
  }

  void Step(const T* logits) {
    const T normalizer = LogNormalizer(logits, blank_ + 1);
    parents_ = Ranked();
    for (const int64_t id : parents_) prefixes_[id].before = prefixes_[id].now;
    for (const int64_t id : parents_) Continue(prefixes_[id], logits, normalizer);
    std::make_heap(beam_.begin(), beam_.end(), IsBetter());
    ForEachSlice(0, std::ssize(parents_), 50.0 * (blank_ + 1), 1, [&](int64_t begin, int64_t end) {
      for (const int64_t id : std::span(parents_).subspan(begin, end - begin)) {
        if (FitsBeam(prefixes_[id].before.total)) Extend(id, logits, normalizer);
      }
    });
  }

  // The prefixes in the beam, best first.
  const std::vector<int64_t>& Ranked() {
    std::make_heap(beam_.begin(), beam_.end(), IsBetter());
    std::sort_heap(beam_.begin(), beam_.end(), IsBetter());
    return beam_;
  }

  T Score(int64_t id) const { return prefixes_[id].now.total; }

  Labels Spell(int64_t id, bool merge_repeated) const {
    Labels labels;
    for (; id != 0; id = prefixes_[id].parent) {
      if (!merge_repeated || labels.empty() || labels.back() != prefixes_[id].label)
        labels.push_back(prefixes_[id].label);
    }
    std::reverse(labels.begin(), labels.end());
    return labels;
  }

 private:
  static constexpr int64_t kNone = -1;

  // The log probabilities of a prefix's alignments: all, those that end in a blank, and the others.
  struct Mass {
    T total = kLogZero<T>;
    T blank = kLogZero<T>;
    T label = kLogZero<T>;
  };

  struct Prefix {
    int64_t parent = kNone;
    int64_t first_child = kNone;
    int64_t next_sibling = kNone;
    int32_t label = -1;
    Mass before;
    Mass now;

    bool in_beam() const { return now.total != kLogZero<T>; }
    // A label repeats only across a blank.
    T MassFor(int32_t next) const { return next == label ? before.blank : before.total; }
  };

  // As a heap, the beam has its worst prefix on top.
  auto IsBetter() const {
    return [this](int64_t a, int64_t b) { return Score(a) > Score(b); };
  }

  bool FitsBeam(T score) const {
    return score > kLogZero<T> && (std::ssize(beam_) < width_ || score > Score(beam_[0]));
  }

  void Continue(Prefix& prefix, const T* logits, T normalizer) {
    if (prefix.parent != kNone) {
      const Prefix& parent = prefixes_[prefix.parent];
      if (parent.in_beam()) prefix.now.label = LogAdd(prefix.now.label, parent.MassFor(prefix.label));
      prefix.now.label += logits[prefix.label] - normalizer;
    }
    prefix.now.blank = prefix.before.total + logits[blank_] - normalizer;
    prefix.now.total = LogAdd(prefix.now.blank, prefix.now.label);
  }

  void Extend(int64_t parent, const T* logits, T normalizer) {
    children_.assign(blank_, kNone);
    for (int64_t id = prefixes_[parent].first_child; id != kNone; id = prefixes_[id].next_sibling) {
      children_[prefixes_[id].label] = id;
    }
    for (int32_t label = 0; label < blank_; ++label) {
      int64_t child = children_[label];
      if (child != kNone && prefixes_[child].in_beam()) continue;
      const T score = logits[label] - normalizer + prefixes_[parent].MassFor(label);
      if (!FitsBeam(score)) {
        if (child != kNone) prefixes_[child].before = {};
        continue;
      }
      if (child == kNone) {
        child = std::ssize(prefixes_);
        const int64_t sibling = std::exchange(prefixes_[parent].first_child, child);
        if (prefixes_.size() == prefixes_.capacity()) charge_.Resize(2 * prefixes_.size() * sizeof(Prefix));
        prefixes_.push_back({.parent = parent, .next_sibling = sibling, .label = label});
      }
      if (std::ssize(beam_) == width_) {
        std::pop_heap(beam_.begin(), beam_.end(), IsBetter());
        prefixes_[beam_.back()].now = {};
        beam_.pop_back();
      }
      prefixes_[child].now = {.total = score, .label = score};
      beam_.push_back(child);
      std::push_heap(beam_.begin(), beam_.end(), IsBetter());
    }
  }

  int64_t width_;
  int32_t blank_;
  std::vector<Prefix> prefixes_;  // Every one that has been in the beam; the empty one first.
  std::vector<int64_t> beam_;
  std::vector<int64_t> parents_;
  std::vector<int64_t> children_;  // By label.
  MemoryCharge charge_;
};

class BeamSearchDecoder : public Kernel {
 public:
  explicit BeamSearchDecoder(const NodeView& node)
      : width_(node.attrs.Int("beam_width")),
        paths_(static_cast<int>(node.output_types.size() / 3)),
        merge_repeated_(node.attrs.Bool("merge_repeated")) {
    if (paths_ < 1 || paths_ > width_) Fail("top_paths is {}, but must lie in [1, beam_width = {}]", paths_, width_);
  }

  void Run(KernelContext& context) override {
    const Tensor& inputs = context.input(0);
    const CtcBatch batch(inputs, context.input(1));
    std::vector<Labels> rows(paths_ * batch.size);
    Dispatch(kFloatTypes, inputs.dtype(), [&]<class T>() {
      T* scores = context.Allocate(3 * paths_, {batch.size, paths_}).data<T>();
      ParallelFor(batch.size, 4.0 * inputs.dim(0) * batch.classes * width_, [&](int64_t begin, int64_t end) {
        for (int64_t item = begin; item < end; ++item) Decode(batch, inputs.data<T>(), item, rows, scores);
      });
    });
    for (int path = 0; path < paths_; ++path) {
      SetDecoded(context, path, paths_, std::span(rows).subspan(path * batch.size, batch.size));
    }
  }

 private:
  template <class T>
  void Decode(const CtcBatch& batch, const T* logits, int64_t item, std::vector<Labels>& rows, T* scores) const {
    BeamSearch<T> search(width_, batch.classes);
    for (int64_t step = 0; step < batch.lengths[item]; ++step) {
      if (step % 16 == 0) CheckStop();
      search.Step(logits + batch.Offset(step, item));
    }
    const std::vector<int64_t>& ranked = search.Ranked();
    if (std::ssize(ranked) < paths_) Fail("top_paths is {}, but sequence {} has only {}", paths_, item, ranked.size());
    for (int path = 0; path < paths_; ++path) {
      rows[path * batch.size + item] = search.Spell(ranked[path], merge_repeated_);
      scores[item * paths_ + path] = search.Score(ranked[path]);
    }
  }

  int64_t width_;
  int paths_;
  bool merge_repeated_;
};

}  // namespace

void RegisterCtcDecoderKernels(KernelTable& kernels) {
  kernels.Add<GreedyDecoder>("CTCGreedyDecoder", {.types = kFloatTypes});
  kernels.Add<BeamSearchDecoder>(
      "CTCBeamSearchDecoder",
      {.types = kFloatTypes, .limits = "Paths of exactly equal probability may rank otherwise than in TensorFlow."});
}

}  // namespace tfmini

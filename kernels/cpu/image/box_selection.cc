#include "kernels/cpu/image/box_selection.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tfmini {
namespace {

float Intersection(const Box& a, const Box& b) {
  return std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
         std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
}

// NaN if neither box has an area.
float IntersectionOverUnion(const Box& a, const Box& b) {
  const float intersection = Intersection(a, b);
  return intersection / (a.area + b.area - intersection);
}

// Descending scores become ascending integers. Both zeros become the same one.
uint32_t RankOf(float score) {
  const auto bits = std::bit_cast<uint32_t>(score + 0.0F);
  return (bits >> 31) != 0 ? bits : bits ^ 0x7FFFFFFFU;
}

}  // namespace

Box Box::FromCorners(const float* corners) {
  Box box{std::min(corners[0], corners[2]), std::min(corners[1], corners[3]), std::max(corners[0], corners[2]),
          std::max(corners[1], corners[3])};
  box.area = (box.bottom - box.top) * (box.right - box.left);
  return box;
}

void Ranking::Reset(std::span<const float> scores, float threshold) {
  if (keys_.size() < 2 * scores.size()) keys_.resize(2 * scores.size());
  uint64_t* const unsorted = keys_.data() + scores.size();
  uint64_t* key = unsorted;
  for (size_t i = 0; i < scores.size(); ++i) {
    *key = uint64_t{RankOf(scores[i])} << 32 | i;
    key += static_cast<int>(scores[i] > threshold);
  }
  next_ = 0;
  end_ = key - unsorted;
  sorter_.Reset({unsorted, key}, keys_.data());
}

int32_t Ranking::Pop() {
  sorter_.SortFirst(next_ + 1);
  return static_cast<int32_t>(keys_[next_++] & 0xFFFFFFFFU);
}

void SelectSoftly(const float* boxes, std::span<const float> scores, const SelectionLimits& limits, float sigma,
                  std::vector<ScoredBox>& selected) {
  struct Candidate {
    ScoredBox box;
    size_t seen;  // The selected boxes that have already lowered its score.
    bool operator<(const Candidate& other) const {
      return box.score == other.box.score ? box.index > other.box.index : box.score < other.box.score;
    }
  };
  std::vector<Candidate> heap;
  for (int32_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > limits.score) heap.push_back({{i, scores[i]}, 0});
  }
  std::make_heap(heap.begin(), heap.end());
  const float scale = -0.5F / sigma;
  while (std::ssize(selected) < limits.count && !heap.empty()) {
    std::pop_heap(heap.begin(), heap.end());
    Candidate& best = heap.back();
    const Box box = Box::FromCorners(boxes + int64_t{4} * best.box.index);
    const float before = best.box.score;
    for (size_t i = selected.size(); i > best.seen && best.box.score > limits.score; --i) {
      const float overlap = IntersectionOverUnion(box, Box::FromCorners(boxes + int64_t{4} * selected[i - 1].index));
      if (overlap > 0) best.box.score *= std::exp(scale * overlap * overlap);
    }
    best.seen = selected.size();
    if (best.box.score == before) selected.push_back(best.box);
    if (best.box.score != before && best.box.score > limits.score) {
      std::push_heap(heap.begin(), heap.end());
    } else {
      heap.pop_back();
    }
  }
}

}  // namespace tfmini

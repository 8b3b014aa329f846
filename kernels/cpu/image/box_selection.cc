#include "kernels/cpu/image/box_selection.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tfmini {
namespace {

// By value, unlike std::min and std::max, so that loops over them vectorise.
float Lesser(float a, float b) { return b < a ? b : a; }
float Greater(float a, float b) { return a < b ? b : a; }

float Intersection(const Box& a, const Box& b) {
  return Greater(Lesser(a.bottom, b.bottom) - Greater(a.top, b.top), 0) *
         Greater(Lesser(a.right, b.right) - Greater(a.left, b.left), 0);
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
  Box box{Lesser(corners[0], corners[2]), Lesser(corners[1], corners[3]), Greater(corners[0], corners[2]),
          Greater(corners[1], corners[3])};
  box.area = (box.bottom - box.top) * (box.right - box.left);
  return box;
}

bool KeptBoxes::AddUnlessOverlapping(const Box& box, float threshold) {
  // Overlapping boxes tend to have like scores, so the latest are the likeliest to suppress this one.
  for (int64_t i = (size_ + kLanes - 1) / kLanes - 1; i >= 0; --i) {
    const Block& block = blocks_[i];
    int overlapping = 0;
#pragma GCC unroll 1
    for (int k = 0; k < kLanes; ++k) {
      const Box other{block.top[k], block.left[k], block.bottom[k], block.right[k], block.area[k]};
      overlapping |= static_cast<int>(IntersectionOverUnion(box, other) > threshold);
    }
    if (overlapping != 0) return false;
  }
  const int64_t lane = size_ % kLanes;
  if (size_ == std::ssize(blocks_) * kLanes) blocks_.emplace_back();
  Block& block = blocks_[size_++ / kLanes];
  if (lane == 0) block = {};
  block.top[lane] = box.top;
  block.left[lane] = box.left;
  block.bottom[lane] = box.bottom;
  block.right[lane] = box.right;
  block.area[lane] = box.area;
  return true;
}

void Ranking::Reset(std::span<const float> scores, float threshold) {
  if (keys_.size() < scores.size()) keys_.resize(scores.size());
  uint64_t* key = keys_.data();
  for (size_t i = 0; i < scores.size(); ++i) {
    *key = uint64_t{RankOf(scores[i])} << 32 | i;
    key += static_cast<int>(scores[i] > threshold);
  }
  next_ = 0;
  sorted_ = 0;
  end_ = key - keys_.data();
}

int32_t Ranking::Pop() {
  if (next_ == sorted_) SortMore();
  return static_cast<int32_t>(keys_[next_++] & 0xFFFFFFFFU);
}

// Moves about `wanted` of the best keys to the front, by a pivot that a sample suggests, and sorts those.
void Ranking::SortMore() {
  constexpr int64_t kSamples = 64;
  const int64_t wanted = std::max<int64_t>(128, sorted_);
  const std::span<uint64_t> rest = std::span(keys_).subspan(sorted_, end_ - sorted_);
  int64_t count = std::ssize(rest);
  if (count > 2 * wanted) {
    std::array<uint64_t, kSamples> samples;
    for (int64_t i = 0; i < kSamples; ++i) samples[i] = rest[i * count / kSamples];
    const auto pivot = samples.begin() + wanted * kSamples / count;
    std::nth_element(samples.begin(), pivot, samples.end());
    const uint64_t limit = *pivot;
    count = 0;
    for (uint64_t& key : rest) {
      if (key <= limit) std::swap(key, rest[count++]);
    }
  }
  std::sort(rest.data(), rest.data() + count);
  sorted_ += count;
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

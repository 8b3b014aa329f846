// The greedy selection behind every non-max suppression.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/array/bucket_sorter.h"

namespace tfmini {

struct Box {
  // From two opposite corners, [y1, x1, y2, x2].
  static Box FromCorners(const float* corners);

  float top;
  float left;
  float bottom;
  float right;
  float area;
};

// The boxes that have been selected so far.
class KeptBoxes {
 public:
  static constexpr int kLanes = 32;
  // Laid out for SIMD. Unused lanes have no area, so they overlap nothing.
  struct Block {
    std::array<float, kLanes> top, left, bottom, right, area;
  };

  void Clear() { size_ = 0; }
  int64_t size() const { return size_; }

  // Keeps the box unless its intersection over union with a kept one passes the threshold, which is not negative.
  bool AddUnlessOverlapping(const Box& box, float threshold);

 private:
  std::vector<Block> blocks_;
  int64_t size_ = 0;
};

// Hands out the indices of the scores above a threshold: highest first and, among equals, lowest index first.
// It sorts only as far as it is asked, since a suppression often stops long before the end.
class Ranking {
 public:
  // The number of scores must fit an int32_t.
  void Reset(std::span<const float> scores, float threshold);
  bool empty() const { return next_ == end_; }
  int32_t Pop();

 private:
  // Ascending in the order of the ranking, with the index in the low half. The sorted ones come first.
  std::vector<uint64_t> keys_;
  int64_t next_ = 0;
  int64_t end_ = 0;
  BucketSorter sorter_;
};

struct ScoredBox {
  int32_t index;
  float score;
};

struct SelectionLimits {
  int64_t count;
  float overlap;
  float score;
};

// Soft suppression: instead of removing a box, each overlap with a selected one scales its score by
// exp(-overlap^2 / (2 * sigma)). Appends to `selected`, which must be empty.
void SelectSoftly(const float* boxes, std::span<const float> scores, const SelectionLimits& limits, float sigma,
                  std::vector<ScoredBox>& selected);

}  // namespace tfmini

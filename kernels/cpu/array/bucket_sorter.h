#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace tfmini {

// Sorts keys in ascending order, and only as far as it is asked. It first deals them into buckets of equal
// width, which leaves few comparisons where they are spread out, as the bits of scores are.
class BucketSorter {
 public:
  // `sorted` has room for the keys, which are fewer than 2^32, and does not overlap them.
  void Reset(std::span<const uint64_t> keys, uint64_t* sorted);

  // Puts the `count` least keys in their places.
  void SortFirst(int64_t count) {
    while (done_ < count) SortNextBucket();
  }

 private:
  static constexpr int kMostBucketBits = 11;

  void SortNextBucket();

  uint64_t* sorted_ = nullptr;
  int64_t done_ = 0;
  size_t next_bucket_ = 0;
  std::array<uint32_t, size_t{1} << kMostBucketBits> ends_;
};

}  // namespace tfmini

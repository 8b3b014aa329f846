#include "kernels/cpu/array/bucket_sorter.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tfmini {

void BucketSorter::Reset(std::span<const uint64_t> keys, uint64_t* sorted) {
  sorted_ = sorted;
  done_ = 0;
  next_bucket_ = 0;
  if (keys.empty()) return;
  uint64_t least = keys[0];
  uint64_t greatest = keys[0];
  for (const uint64_t key : keys) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  const int bucket_bits = std::min(static_cast<int>(std::bit_width(keys.size())), kMostBucketBits);
  const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - bucket_bits, 0);
  const std::span<uint32_t> ends(ends_.data(), ((greatest - least) >> shift) + 1);
  std::ranges::fill(ends, 0);
  for (const uint64_t key : keys) ++ends[(key - least) >> shift];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  for (const uint64_t key : keys) sorted[ends[(key - least) >> shift]++] = key;
}

void BucketSorter::SortNextBucket() {
  constexpr int64_t kFewKeys = 16;
  const int64_t begin = done_;
  do {
    done_ = ends_[next_bucket_++];
  } while (done_ == begin);
  if (done_ - begin > kFewKeys) return std::sort(sorted_ + begin, sorted_ + done_);
  for (int64_t i = begin + 1; i < done_; ++i) {
    const uint64_t key = sorted_[i];
    int64_t place = i;
    for (; place > begin && key < sorted_[place - 1]; --place) sorted_[place] = sorted_[place - 1];
    sorted_[place] = key;
  }
}

}  // namespace tfmini

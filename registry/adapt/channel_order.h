#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace tfmini {

// The permutation that makes an image channels-first, or else channels-last. The former also tells, for each axis of
// a channels-first image, where it lies in a channels-last one.
template <class Int>
std::vector<Int> ChannelOrder(int rank, bool to_channels_first) {
  std::vector<Int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, to_channels_first ? order.end() - 1 : order.begin() + 2, order.end());
  return order;
}

}  // namespace tfmini

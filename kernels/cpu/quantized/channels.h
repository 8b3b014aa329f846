// Element-wise work with parameters for each position along one axis.
#pragma once

#include <algorithm>

#include "core/tensors.h"
#include "core/threads.h"

namespace tfmini {

struct Channels {
  // An axis of -1 makes the whole tensor one channel. Throws Error for any other that the tensor lacks.
  Channels(const Shape& shape, int64_t axis) : size(shape.num_elements()), inner(size), whole(axis == -1) {
    if (whole) return;
    if (axis < 0 || axis >= shape.rank()) Fail("axis is {}, but must be -1 or an axis of shape {}", axis, shape);
    count = shape[axis];
    inner = DimProduct(shape, static_cast<int>(axis) + 1, shape.rank());
  }

  // Throws Error unless `limits` has one value for each channel.
  void RequireOneEach(const Tensor& limits, std::string_view what) const {
    if (whole ? limits.size() == 1 : limits.shape() == Shape{count}) return;
    Fail("{} has shape {}, but must have {}", what, limits.shape(), whole ? Shape() : Shape{count});
  }

  // Sets y[i] = maps[channel of i](x[i]).
  template <class From, class Map, class To>
  void Apply(const From* x, const Map* maps, To* y) const {
    ParallelFor(size, 2, [&](int64_t begin, int64_t end) {
      int64_t channel = begin / inner % count;
      for (int64_t stop = (begin / inner + 1) * inner; begin < end; stop += inner) {
        const Map map = maps[channel];
        for (const int64_t last = std::min(stop, end); begin < last; ++begin) y[begin] = static_cast<To>(map(x[begin]));
        channel = channel + 1 < count ? channel + 1 : 0;
      }
    });
  }

  int64_t size;
  int64_t inner;  // The length of a run of elements in one channel.
  int64_t count = 1;
  bool whole;
};

// Sets y[i] = map(x[i]).
template <class From, class Map, class To>
void MapElements(const From* x, int64_t count, const Map& map, To* y) {
  Channels({count}, -1).Apply(x, &map, y);
}

}  // namespace tfmini

// Random changes that keep a graph well-formed often enough to reach the passes and the kernels.
#pragma once

#include <random>
#include <string>
#include <string_view>

#include "registry/opdefs/graph_def.h"

namespace tfmini::fuzz {

// The same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // `count` must be positive.
  int64_t Below(uint64_t count) { return static_cast<int64_t>(engine_() % count); }
  bool OneIn(int count) { return Below(count) == 0; }
  template <class Range>
  auto& Among(Range& range) {
    return *std::next(std::begin(range), Below(std::size(range)));
  }

 private:
  std::mt19937_64 engine_;
};

void MutateBytes(std::string& bytes, Random& random);

// A size for an axis, often near a multiple of a vector's lanes.
int64_t RandomSize(Random& random);

// The same elements, repeated or cut to fill the shape. Throws Error if that is large.
StoredTensor Refilled(const StoredTensor& stored, const Shape& shape);

// Changes a value or the length of a list. `allowed` may be null. Returns whether floats are as tame as before.
// Throws Error if the change cannot be made.
bool MutateAttr(Attr& attr, const Attr* allowed, Random& random);

// Takes and gives an input of the load-and-run target.
std::string MutateGraphCase(std::string_view input, Random& random);

}  // namespace tfmini::fuzz

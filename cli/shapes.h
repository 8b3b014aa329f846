// Shapes against those that a model declares.
#pragma once

#include <algorithm>

#include "tfmini/shape.h"

namespace tfmini::cli {

inline bool Fits(const Shape& shape, const PartialShape& declared) {
  return !declared || std::ranges::equal(shape, *declared,
                                         [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

}  // namespace tfmini::cli

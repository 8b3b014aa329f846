// What rearranging ops make of a tensor, without moving an element.
#pragma once

#include <cstdint>

#include "tfmini/shape.h"

namespace tfmini {

// For tensors that are not empty. The functions throw Error where the op would, or where strides cannot express it.
struct StridedView {
  static StridedView Of(int input, const Shape& shape);

  StridedView Reshaped(Shape wanted) const;
  StridedView Transposed(const Shape& order) const;
  // What the op _Diagonals makes of a vector.
  StridedView AsDiagonals(const Shape& shape) const;
  // One of `count` equal pieces. Without `keep_axis`, each is one element thick.
  StridedView Piece(int64_t axis, int64_t index, int64_t count, bool keep_axis) const;

  int input = 0;  // Whose elements these are.
  int64_t offset = 0;
  Shape dims;
  Shape strides;
  float scale = 1;  // By which each is multiplied.
};

// items[order[0]], items[order[1]] and so on. Throws Error unless `order` is a permutation of their positions.
Shape Permuted(const Shape& items, const Shape& order);

}  // namespace tfmini

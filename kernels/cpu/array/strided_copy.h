#pragma once

#include "core/tensors.h"

namespace tfmini {

// Where the elements of a box lie in a tensor: element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...
struct StridedLayout {
  int64_t offset = 0;
  Shape strides;  // In elements. A source's may be zero or negative.
};

// Copies a box of size `extent` between tensors of any one type, on several threads where that pays.
// The caller has made sure that the box lies inside both.
void StridedCopy(const Shape& extent, const Tensor& from, const StridedLayout& from_layout, Tensor& to,
                 const StridedLayout& to_layout);

// Output axis i is input axis permutation[i], which the caller has checked. May share the input's memory.
Tensor Transposed(const Tensor& input, const Shape& permutation, Arena* arena);

// Throws Error unless the input broadcasts to `shape`. May share the input's memory.
Tensor Broadcasted(const Tensor& input, const Shape& shape, Arena* arena);

}  // namespace tfmini

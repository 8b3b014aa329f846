// The shape rules of ConcatV2, Slice and StridedSlice, which every back end shares. All throw Error for bad input.
#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "ir/attr.h"

namespace tfmini {

struct ConcatSpec {
  int axis = 0;  // Not negative.
  Shape shape;   // Of the output. Scalars join into a vector.
};

// `shape_of(i)` is the shape of input i of `count`; `axis` is the op's last input.
ConcatSpec ResolveConcat(int count, FunctionRef<const Shape&(int)> shape_of, const Tensor& axis);

// Along each axis of the input, the slice takes `extent` elements, `step` apart, from `begin` on.
struct SliceSpec {
  // Whether the elements are one run of the input's memory, in order.
  bool IsContiguous(const Shape& input) const;

  Shape begin;
  Shape step;  // May be negative. It is 1 wherever the extent is below 2.
  Shape extent;
  Shape shape;  // Of the output: the extent, with the axes that the masks add and drop.
};

SliceSpec ResolveSlice(const Shape& input, const Tensor& begin, const Tensor& size);

// The attrs of StridedSlice, of its gradient and of its assignments. Bit i belongs to element i of `begin`.
struct SliceMasks {
  explicit SliceMasks(const AttrMap& attrs);

  uint32_t begin;
  uint32_t end;
  uint32_t ellipsis;
  uint32_t new_axis;
  uint32_t shrink_axis;
};

SliceSpec ResolveStridedSlice(const Shape& input, const Tensor& begin, const Tensor& end, const Tensor& strides,
                              const SliceMasks& masks);

}  // namespace tfmini

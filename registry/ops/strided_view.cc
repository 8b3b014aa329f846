#include "registry/ops/strided_view.h"

#include <algorithm>

#include "core/errors.h"
#include "core/shapes.h"

namespace tfmini {

StridedView StridedView::Of(int input, const Shape& shape) {
  if (shape.num_elements() == 0) Fail("input {} is empty", input);
  return {input, 0, shape, RowMajorStrides(shape)};
}

StridedView StridedView::Reshaped(Shape wanted) const {
  if (int64_t* open = std::ranges::find(wanted, -1); open != wanted.end()) {
    *open = 1;
    *open = dims.num_elements() / std::max<int64_t>(wanted.num_elements(), 1);
  }
  if (wanted.num_elements() != dims.num_elements()) Fail("{} cannot be reshaped to {}", dims, wanted);
  StridedView view{input, offset, wanted, wanted, scale};
  // From the inside out, each new axis is cut from a run of old ones that follow each other evenly.
  int64_t run = 1;
  int64_t stride = 1;
  for (int axis = wanted.rank() - 1, old = dims.rank() - 1; axis >= 0; --axis) {
    for (; run % wanted[axis] != 0; run *= dims[old--]) {
      if (run == 1) stride = strides[old];
      if (dims[old] != 1 && strides[old] != stride * run) Fail("reshaping to {} takes a copy", wanted);
    }
    view.strides[axis] = stride;
    stride *= wanted[axis];
    run /= wanted[axis];
  }
  return view;
}

StridedView StridedView::Transposed(const Shape& order) const {
  return {input, offset, Permuted(dims, order), Permuted(strides, order), scale};
}

StridedView StridedView::AsDiagonals(const Shape& shape) const {
  const int64_t rows = shape.end()[-2];
  if (dims != Shape{rows + shape.end()[-1]} || shape.num_elements() == 0) Fail("the diagonals do not fit");
  return {input, offset + rows * strides[0], shape,
          Concatenated(FilledShape(shape.rank() - 2, 0), {-strides[0], strides[0]}), scale};
}

StridedView StridedView::Piece(int64_t axis, int64_t index, int64_t count, bool keep_axis) const {
  const int at = NormalizeAxis(axis, dims.rank());
  if (keep_axis ? dims[at] % count != 0 : dims[at] != count) Fail("{} has no {} equal pieces", dims, count);
  StridedView view = *this;
  view.dims[at] /= count;
  view.offset += index * view.dims[at] * strides[at];
  if (keep_axis) return view;
  return {input, view.offset, WithAxisRemoved(dims, at), WithAxisRemoved(strides, at), scale};
}

Shape Permuted(const Shape& items, const Shape& order) {
  Shape permuted;
  for (const int64_t position : order) {
    if (position >= 0 && position < items.rank() && std::ranges::count(order, position) == 1) {
      permuted.push_back(items[position]);
    }
  }
  if (permuted.rank() != items.rank() || order.rank() != items.rank()) {
    Fail("{} is no permutation of {} axes", order, items.rank());
  }
  return permuted;
}

}  // namespace tfmini

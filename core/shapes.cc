#include "core/shapes.h"

#include <algorithm>

#include "core/errors.h"

namespace tfmini {
namespace {

void CheckRank(int64_t rank) {
  if (rank > kMaxRank) Fail("a shape may have {} dimensions, not {}", kMaxRank, rank);
}

}  // namespace

Shape::Shape(const int64_t* first, const int64_t* last) { Assign(first, last); }

// A spilled shape has room for the highest rank, so that it never grows again.
Shape& Shape::Assign(const int64_t* first, const int64_t* last) {
  CheckRank(last - first);
  if (spilled_ == nullptr && last - first > kInlineRank) spilled_ = new int64_t[kMaxRank];
  rank_ = static_cast<int>(last - first);
  int64_t* dim = begin();
  while (first != last) *dim++ = *first++;
  return *this;
}

void Shape::PushSpilled(int64_t dim) {
  CheckRank(rank_ + 1);
  if (spilled_ == nullptr) {
    spilled_ = new int64_t[kMaxRank];
    std::copy_n(inline_, rank_, spilled_);
  }
  spilled_[rank_++] = dim;
}

// Zeros do not excuse an overflow, so that every stride and partial product of a valid shape fits too.
int64_t Shape::num_elements() const {
  int64_t product = 1;
  bool empty = false;
  for (const int64_t dim : *this) {
    if (dim < 0) Fail("shape {} has a negative dimension", *this);
    empty |= dim == 0;
    if (dim != 0 && __builtin_mul_overflow(product, dim, &product)) {
      Fail(ErrorCode::kResourceExhausted, "shape {} has too many elements", *this);
    }
  }
  return empty ? 0 : product;
}

std::string Shape::ToString() const {
  std::string text = "[";
  for (const int64_t dim : *this) {
    if (text.size() > 1) text += ',';
    text += dim < 0 ? "?" : std::to_string(dim);
  }
  return text + ']';
}

int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) Fail("the size {} + {} overflows", a, b);
  return sum;
}

int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) Fail("the size {} * {} overflows", a, b);
  return product;
}

int NormalizeAxis(int64_t axis, int rank, std::string_view what) {
  if (axis < -rank || axis >= rank) Fail("{} {} is outside [{}, {})", what, axis, -rank, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int64_t DimProduct(const Shape& shape, int first, int last) {
  int64_t product = 1;
  for (int axis = first; axis < last; ++axis) product = CheckedMul(product, shape[axis]);
  return product;
}

Shape SubShape(const Shape& shape, int first, int last) { return {shape.begin() + first, shape.begin() + last}; }

Shape Concatenated(Shape head, const Shape& tail) {
  for (const int64_t dim : tail) head.push_back(dim);
  return head;
}

Shape WithAxisInserted(const Shape& shape, int axis, int64_t dim) {
  Shape head = SubShape(shape, 0, axis);
  head.push_back(dim);
  return Concatenated(std::move(head), SubShape(shape, axis, shape.rank()));
}

Shape WithAxisRemoved(const Shape& shape, int axis) {
  return Concatenated(SubShape(shape, 0, axis), SubShape(shape, axis + 1, shape.rank()));
}

Shape FilledShape(int rank, int64_t dim) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(dim);
  return shape;
}

Shape RowMajorStrides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = CheckedMul(stride, shape[axis]);
  }
  return strides;
}

bool CanBroadcast(const Shape& a, const Shape& b) {
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back) {
    const int64_t x = a[a.rank() - back];
    const int64_t y = b[b.rank() - back];
    if (x != y && x != 1 && y != 1) return false;
  }
  return true;
}

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  if (!CanBroadcast(a, b)) Fail("shapes {} and {} do not broadcast", a, b);
  const bool a_longer = a.rank() >= b.rank();
  Shape result = a_longer ? a : b;
  const Shape& other = a_longer ? b : a;
  for (int back = 1; back <= other.rank(); ++back) {
    int64_t& dim = result[result.rank() - back];
    if (dim == 1) dim = other[other.rank() - back];
  }
  return result;
}

bool IsFullyKnown(const PartialShape& shape) {
  return shape && std::all_of(shape->begin(), shape->end(), [](int64_t dim) { return dim >= 0; });
}

bool AreCompatible(const PartialShape& a, const PartialShape& b) {
  if (!a || !b) return true;
  return std::equal(a->begin(), a->end(), b->begin(), b->end(),
                    [](int64_t x, int64_t y) { return x < 0 || y < 0 || x == y; });
}

PartialShape MergeShapes(const PartialShape& a, const PartialShape& b) {
  if (!a || !b) return a ? a : b;
  Shape merged = *a;
  for (int axis = 0; axis < merged.rank(); ++axis) merged[axis] = std::max(merged[axis], (*b)[axis]);
  return merged;
}

}  // namespace tfmini

#include "kernels/cpu/sparse/sparse_tensor.h"

#include <algorithm>
#include <numeric>

#include "core/cast.h"

namespace tfmini {
namespace {

std::string IndexText(std::span<const int64_t> index) {
  std::string text;
  for (const int64_t position : index) text += (text.empty() ? "" : ",") + std::to_string(position);
  return "[" + text + "]";
}

}  // namespace

SparseTensor::SparseTensor(const Tensor& indices, Tensor values, const Tensor& shape)
    : indices(CastTensor(indices, DType::kInt64)), values(std::move(values)) {
  if (shape.rank() != 1 || this->values.rank() != 1 || indices.shape() != Shape{this->values.size(), shape.size()}) {
    Fail("a sparse tensor needs indices [N,rank], values [N] and a dense shape [rank], but they have {}, {} and {}",
         indices.shape(), this->values.shape(), shape.shape());
  }
  this->shape = ShapeFromTensor(shape, "the dense shape");
  for (const int64_t dim : this->shape) {
    if (dim < 0) Fail("the dense shape {} has a negative dimension", IndexText(this->shape));
  }
}

void SparseTensor::RequireInBounds() const {
  for (int64_t entry = 0; entry < size(); ++entry) {
    for (int axis = 0; axis < rank(); ++axis) {
      if (index(entry)[axis] >= 0 && index(entry)[axis] < shape[axis]) continue;
      Fail("indices[{}] = {} is outside the shape {}", entry, IndexText(index(entry)), shape);
    }
  }
}

void SparseTensor::RequireOrdered() const {
  for (int64_t entry = 1; entry < size(); ++entry) {
    const std::strong_ordering order = CompareIndices(index(entry - 1), index(entry));
    if (std::is_lt(order)) continue;
    Fail("indices[{}] = {} is {}", entry, IndexText(index(entry)), std::is_eq(order) ? "repeated" : "out of order");
  }
}

Integers SparseTensor::SortedBy(const Shape& axes) const {
  return StableOrder(size(), [&](int64_t a, int64_t b) {
    for (const int64_t axis : axes) {
      if (index(a)[axis] != index(b)[axis]) return index(a)[axis] < index(b)[axis];
    }
    return false;
  });
}

Integers SparseTensor::Sorted() const {
  return StableOrder(size(), [this](int64_t a, int64_t b) { return std::is_lt(CompareIndices(index(a), index(b))); });
}

int64_t SparseTensor::Offset(int64_t entry, const Shape& strides) const {
  uint64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) offset += static_cast<uint64_t>(index(entry)[axis]) * strides[axis];
  return static_cast<int64_t>(offset);
}

std::strong_ordering CompareIndices(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

void Advance(std::span<int64_t> index, const Shape& shape) {
  for (int64_t axis = std::ssize(index) - 1; axis >= 0 && ++index[axis] >= shape[axis]; --axis) index[axis] = 0;
}

Integers StableOrder(int64_t count, FunctionRef<bool(int64_t, int64_t)> less) {
  Integers order(count);
  std::iota(order.begin(), order.end(), 0);
  if (!std::is_sorted(order.begin(), order.end(), less)) std::stable_sort(order.begin(), order.end(), less);
  return order;
}

}  // namespace tfmini

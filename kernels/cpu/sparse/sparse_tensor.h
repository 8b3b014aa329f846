#pragma once

#include <compare>

#include "core/function_ref.h"
#include "kernels/cpu/sparse/rows.h"

namespace tfmini {

// The three tensors of a sparse one, with shapes that agree. The indices may have any values, in any order.
struct SparseTensor {
  // Throws Error if the shapes disagree. Indices of any integer type become int64.
  SparseTensor(const Tensor& indices, Tensor values, const Tensor& shape);
  // From three inputs in a row.
  SparseTensor(const KernelContext& context, int first)
      : SparseTensor(context.input(first), context.input(first + 1), context.input(first + 2)) {}

  int64_t size() const { return indices.dim(0); }
  int rank() const { return shape.rank(); }
  std::span<const int64_t> index(int64_t entry) const {
    return {static_cast<const int64_t*>(indices.raw_data()) + entry * rank(), static_cast<size_t>(rank())};
  }

  // These throw Error with the offending index.
  void RequireInBounds() const;
  void RequireOrdered() const;  // Row-major, without repeats.

  // The entries, ordered by these axes of their indices. Ties keep their order.
  Integers SortedBy(const Shape& axes) const;
  Integers Sorted() const;

  // Where an entry lies in a dense tensor with these strides.
  int64_t Offset(int64_t entry, const Shape& strides) const;

  Tensor indices;
  Tensor values;
  Shape shape;
};

std::strong_ordering CompareIndices(std::span<const int64_t> a, std::span<const int64_t> b);

// Moves on to the next index of a dense tensor, in row-major order.
void Advance(std::span<int64_t> index, const Shape& shape);

// The positions in [0, count), ordered by `less`. Ties keep their order.
Integers StableOrder(int64_t count, FunctionRef<bool(int64_t, int64_t)> less);

}  // namespace tfmini

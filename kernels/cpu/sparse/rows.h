// Lists of positions, and the rows of tensors that they pick or delimit.
#pragma once

#include <span>
#include <vector>

#include "registry/kernel.h"

namespace tfmini {

using Integers = std::vector<int64_t>;

// Among picked positions: none.
inline constexpr int64_t kAbsent = -1;

// The bounds of a ragged tensor's rows. Throws Error unless they rise from 0 to `value_count`.
Integers RowSplits(const Tensor& splits, int64_t value_count);

// The row splits of each level of a ragged tensor, outermost first, from inputs [first, first + levels).
std::vector<Integers> NestedRowSplits(const KernelContext& context, int first, int levels, const Tensor& values);

// For each value, its row.
Integers RowIds(const Integers& splits);

// Sets an int32 or int64 output, by default as a vector. Throws Error if a value does not fit.
void SetIntegers(KernelContext& context, int output, std::span<const int64_t> values);
void SetIntegers(KernelContext& context, int output, std::span<const int64_t> values, const Shape& shape);

// Sets outputs 0 and 2 to the indices and the shape of the sparse matrix whose rows have these splits.
void SetSparseRows(KernelContext& context, const Integers& splits);

// Fills `to` with rows of `from`, which the caller has checked. An absent row comes from `fallback`, which holds one
// row or has the size of `to`; without a value it stands for zeros.
void TakeRows(const Tensor& from, std::span<const int64_t> rows, Tensor& to, const Tensor& fallback = {});

// Sets an output to those elements of `from`, as a vector.
void SetPicked(KernelContext& context, int output, const Tensor& from, std::span<const int64_t> picks,
               const Tensor& fallback = {});

}  // namespace tfmini

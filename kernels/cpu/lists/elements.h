// What TensorArrays and TensorLists share: turning a tensor into elements, and elements into a tensor.
#pragma once

#include <vector>

#include "core/function_ref.h"
#include "registry/kernel.h"

namespace tfmini {

// Throws Error if a list may not have this length. Each place costs memory even while it is empty.
int64_t CheckedLength(int64_t length);

// What both shapes tell. Throws Error if they disagree.
PartialShape MergedElementShape(const PartialShape& known, const PartialShape& found);
void RequireElementShape(const PartialShape& known, const Shape& found);
// Throws Error unless the shape is fully known.
const Shape& KnownElementShape(const PartialShape& shape);
void RequireElementType(DType held, DType wanted);

// The shape less its first axis. Throws Error for a scalar.
PartialShape RowShape(const PartialShape& shape);

// Calls put(index, row) with a view of each row of `value`, and that row's element of `indices`.
void ForEachIndexedRow(const Tensor& indices, const Tensor& value, FunctionRef<void(int64_t, Tensor)> put);

// Views of consecutive runs of rows. Throws Error unless the lengths add up to all the rows.
std::vector<Tensor> SplitRows(const Tensor& value, const Tensor& lengths);

// Sets output 0 to the elements stacked. Those without a value are zeros.
void OutputStacked(KernelContext& context, std::span<const Tensor> elements, PartialShape element_shape);

// Sets output 0 to the elements concatenated, and output 1 to their lengths. Element i is `missing_length(i)` rows of
// zeros if it has no value.
void OutputConcatenated(KernelContext& context, std::span<const Tensor> elements, PartialShape row_shape,
                        FunctionRef<int64_t(int64_t)> missing_length);

}  // namespace tfmini

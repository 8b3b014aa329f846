#include "kernels/cpu/lists/elements.h"

#include <algorithm>

#include "kernels/cpu/array/shape.h"

namespace tfmini {
namespace {

[[noreturn]] void FailElementShape(const PartialShape& known, const PartialShape& found) {
  Fail("the elements have shape {}, which does not agree with {}", ToString(known), ToString(found));
}

void CopyOrZero(const Tensor& element, Tensor& output, int64_t offset, int64_t count) {
  if (element.has_value()) return CopyElements(element, 0, output, offset, count);
  ZeroElements(output, offset, count);
}

// Output 0, on the device if the elements are.
Tensor& AllocateJoined(KernelContext& context, std::span<const Tensor> elements, const Shape& shape) {
  const auto first = std::ranges::find_if(elements, &Tensor::on_device);
  if (first == elements.end()) return context.Allocate(0, shape);
  return context.SetOutput(0, AllocateBeside(*first, shape, context.arena()));
}

}  // namespace

int64_t CheckedLength(int64_t length) {
  constexpr int64_t kMaxLength = int64_t{1} << 24;
  if (length < 0) Fail("the number of elements is negative: {}", length);
  if (length > kMaxLength) {
    Fail(ErrorCode::kResourceExhausted, "a list or array may have {} elements, not {}", kMaxLength, length);
  }
  return length;
}

PartialShape MergedElementShape(const PartialShape& known, const PartialShape& found) {
  if (!AreCompatible(known, found)) FailElementShape(known, found);
  return MergeShapes(known, found);
}

void RequireElementShape(const PartialShape& known, const Shape& found) {
  if (known != found && !AreCompatible(known, found)) FailElementShape(known, found);
}

const Shape& KnownElementShape(const PartialShape& shape) {
  if (!shape || !IsFullyKnown(shape)) {
    Fail("no element was written to tell the shape from, and the element shape is {}", ToString(shape));
  }
  return *shape;
}

void RequireElementType(DType held, DType wanted) {
  if (held != wanted) Fail("the elements have type {}, not {}", held, wanted);
}

PartialShape RowShape(const PartialShape& shape) {
  if (!shape) return shape;
  if (shape->rank() == 0) Fail("expected a tensor with rows, found a scalar");
  return SubShape(*shape, 1, shape->rank());
}

void ForEachIndexedRow(const Tensor& indices, const Tensor& value, FunctionRef<void(int64_t, Tensor)> put) {
  RequireMinRank(value, 1, "the value");
  RequireShape(indices, {value.dim(0)}, "indices");
  const Shape shape = SubShape(value.shape(), 1, value.rank());
  const int64_t width = shape.num_elements();
  for (int64_t i = 0; i < indices.size(); ++i) put(IntAt(indices, i), ViewOf(value, shape, i * width));
}

std::vector<Tensor> SplitRows(const Tensor& value, const Tensor& lengths) {
  RequireMinRank(value, 1, "the value");
  RequireRank(lengths, 1, "lengths");
  Shape shape = value.shape();
  const int64_t width = DimProduct(shape, 1, shape.rank());
  std::vector<Tensor> parts(CheckedLength(lengths.size()));
  int64_t row = 0;
  for (int64_t i = 0; i < lengths.size(); ++i) {
    shape[0] = IntAt(lengths, i);
    if (shape[0] < 0 || shape[0] > value.dim(0) - row) {
      Fail("length {} is {}, but {} rows of shape {} are left", i, shape[0], value.dim(0) - row, value.shape());
    }
    parts[i] = ViewOf(value, shape, row * width);
    row += shape[0];
  }
  if (row != value.dim(0)) Fail("the lengths add up to {}, but the value has shape {}", row, value.shape());
  return parts;
}

void OutputStacked(KernelContext& context, std::span<const Tensor> elements, PartialShape element_shape) {
  for (const Tensor& element : elements) {
    if (!element.has_value() || element_shape == element.shape()) continue;
    element_shape = MergedElementShape(element_shape, element.shape());
  }
  const Shape& shape = KnownElementShape(element_shape);
  const int64_t count = std::ssize(elements);
  const Shape stacked = Concatenated({count}, shape);
  if (count == 1 && elements[0].has_value()) {
    context.SetOutput(0, ViewOf(elements[0], stacked));
    return;
  }
  Tensor& output = AllocateJoined(context, elements, stacked);
  const int64_t width = shape.num_elements();
  for (int64_t i = 0; i < count; ++i) CopyOrZero(elements[i], output, i * width, width);
}

void OutputConcatenated(KernelContext& context, std::span<const Tensor> elements, PartialShape row_shape,
                        FunctionRef<int64_t(int64_t)> missing_length) {
  const int64_t count = std::ssize(elements);
  int64_t* lengths = context.Allocate(1, {count}).data<int64_t>();
  int64_t rows = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (elements[i].has_value()) row_shape = MergedElementShape(row_shape, RowShape(elements[i].shape()));
    lengths[i] = elements[i].has_value() ? elements[i].dim(0) : missing_length(i);
    if (lengths[i] < 0) Fail("the length of element {} is negative: {}", i, lengths[i]);
    rows = CheckedAdd(rows, lengths[i]);
  }
  const Shape& shape = KnownElementShape(row_shape);
  Tensor& output = AllocateJoined(context, elements, Concatenated({rows}, shape));
  const int64_t width = shape.num_elements();
  for (int64_t i = 0, offset = 0; i < count; offset += lengths[i++] * width) {
    CopyOrZero(elements[i], output, offset, lengths[i] * width);
  }
}

}  // namespace tfmini

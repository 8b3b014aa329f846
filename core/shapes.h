// Arithmetic on shapes and axes. A Shape also serves as a short list of integers, such as strides.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tfmini/shape.h"

namespace tfmini {

inline constexpr int kMaxRank = 254;  // TensorFlow's limit.

// Throw Error on overflow.
int64_t CheckedAdd(int64_t a, int64_t b);
int64_t CheckedMul(int64_t a, int64_t b);

// For a >= 0 and b > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
template <class T>
constexpr T RoundUp(T a, std::type_identity_t<T> b) {
  return (a + b - 1) / b * b;
}

// Maps an axis in [-rank, rank) to [0, rank). Throws Error outside that range.
int NormalizeAxis(int64_t axis, int rank, std::string_view what = "axis");

// The product of dimensions [first, last).
int64_t DimProduct(const Shape& shape, int first, int last);

// Dimensions [first, last).
Shape SubShape(const Shape& shape, int first, int last);
Shape Concatenated(Shape head, const Shape& tail);
Shape WithAxisInserted(const Shape& shape, int axis, int64_t dim);
Shape WithAxisRemoved(const Shape& shape, int axis);
Shape FilledShape(int rank, int64_t dim);

// The distance, in elements, between neighbours along each axis.
Shape RowMajorStrides(const Shape& shape);

// NumPy's rule. Throws Error with both shapes if they do not broadcast.
Shape BroadcastShapes(const Shape& a, const Shape& b);
bool CanBroadcast(const Shape& a, const Shape& b);

bool IsFullyKnown(const PartialShape& shape);
// Whether some tensor can have both shapes.
bool AreCompatible(const PartialShape& a, const PartialShape& b);
// What two compatible shapes tell together.
PartialShape MergeShapes(const PartialShape& a, const PartialShape& b);

}  // namespace tfmini

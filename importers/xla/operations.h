// XLA's operations in canonical ops, for StableHLO and for TensorFlow's Xla ops alike. Each throws Error if its numbers
// do not fit its operands, or ask for what it does not cover.
#pragma once

#include "importers/xla/formula.h"

namespace tfmini::xla {

// How a window slides along one axis.
struct Slide {
  Size low = 0;  // Padding, which may be negative.
  Size high = 0;
  Size gaps = 0;  // So many pads between neighbouring elements.
  int64_t stride = 1;
  int64_t dilation = 1;
  Size size = 1;  // Of the window. A convolution takes it from the filter.
};
using Slides = std::vector<Slide>;

// The windows' strides, dilations and sizes do not count.
Ref Pad(Builder& b, const Value& x, Ref value, const Slides& slides);

struct ConvolutionAxes {
  Axes input;   // The batch, the spatial ones and the channels.
  Axes filter;  // The spatial ones, the input's channels and the output's.
  Axes output;  // As for the input.
};
// The groups follow from the channels.
Ref Convolution(Builder& b, const Value& x, const Value& filter, const ConvolutionAxes& axes, Slides slides);

Ref ReduceWindow(Builder& b, const Value& x, const Value& initial, const Slides& slides, const Formula& reducer);

struct DotAxes {
  Axes batch;
  Axes contracted;
};
Ref Dot(Builder& b, const Value& x, const DotAxes& x_axes, const Value& y, const DotAxes& y_axes);

// For a gather, `window` is about the result, and for a scatter about the updates.
struct IndexAxes {
  Axes window;
  Axes collapsed;
  Axes indexed;  // For each part of an index, the operand's axis.
  int64_t index_vector = 0;
  Axes operand_batching;
  Axes indices_batching;
};
Ref Gather(Builder& b, const Value& x, const Value& indices, const IndexAxes& axes, const Sizes& sizes);
Ref Scatter(Builder& b, const Value& x, const Value& indices, const Value& updates, const IndexAxes& axes,
            const Formula& combiner);

Refs Reduce(Builder& b, const Values& operands, const Values& initials, const Axes& axes, const Formula& reducer);
// Stable. The comparator must compare one key.
Refs Sort(Builder& b, const Values& operands, int64_t axis, const Formula& comparator);

// The op, if the formula is just that of its two arguments. Else empty.
std::string_view SoleOp(const Formula& formula);
// Whether a reduction by such an op may leave out this initial value.
bool IsNeutral(std::string_view op, const Value& initial);

// As XLA's: a float saturates as an integer, and a NaN becomes 0.
Value Converted(Builder& b, const Value& x, DType dtype);
// Integers that are ordered as these floats are in the total order, where -NaN < -0 < 0 < NaN.
Ref TotalOrderKey(Builder& b, const Value& x);
Ref ReducePrecision(Builder& b, const Value& x, int64_t exponent_bits, int64_t mantissa_bits);

}  // namespace tfmini::xla

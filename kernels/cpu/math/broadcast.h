// Runs row functions over whole tensors of plain data, on several threads where that pays.
#pragma once

#include "core/tensors.h"
#include "kernels/cpu/math/rows.h"

namespace tfmini {

// y has as many elements as x, and may share its memory.
void ApplyUnary(UnaryRow row, int cost, const Tensor& x, Tensor& y);

// a and b have one type. Both have the size of y, or both broadcast to its shape.
// y may share the memory of an input of its own size.
void ApplyBinary(const BinaryRows& rows, const Tensor& a, const Tensor& b, Tensor& y);

}  // namespace tfmini
